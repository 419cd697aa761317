// Package version tells which build of gitops-gc is running.
package version

// Version is set by the linker; see the Makefile.
var Version = "dev"
