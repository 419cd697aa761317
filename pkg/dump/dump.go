// Package dump reads Kubernetes objects from files as a stream: YAML or JSON, single objects, Lists
// or whole folders. Its memory follows the largest object, not the size of a file.
package dump

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxObjectSize bounds the text of one object. etcd stores none above 1.5 MiB.
const MaxObjectSize = 8 << 20

var (
	errTooLarge  = fmt.Errorf("one object is larger than %d MiB", MaxObjectSize>>20)
	errNotText   = errors.New("it is not YAML or JSON text; unpack an archive first")
	errNoObjects = errors.New("it holds no Kubernetes object; save them with kubectl get -o yaml")

	errNotSequence = errors.New("the items of a List are not a sequence")
)

// Visitor is given what the files hold, in their order.
type Visitor interface {
	// Object is called for each object, and each item of a List.
	Object(Object) error
	// EmptyList is called for a list that names its kind and has no items.
	EmptyList(Object)
}

// ReadPath reads a file, or the .yaml, .yml and .json files anywhere in a folder. It returns when the
// newest of them was written.
func ReadPath(path string, visitor Visitor) (time.Time, error) {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}, named(path, err)
	}
	if !info.IsDir() {
		return info.ModTime(), named(path, readFile(path, visitor))
	}

	var newest time.Time
	found := false
	// The separator makes the walk enter a folder that is named by a link.
	err = filepath.WalkDir(path+string(filepath.Separator), func(file string, _ fs.DirEntry, err error) error {
		if err != nil || !isManifest(file) {
			return named(file, err)
		}
		info, err := os.Stat(file)
		if err != nil || !info.Mode().IsRegular() {
			return named(file, err)
		}
		// A must-gather also holds JSON and YAML that is not Kubernetes'.
		if err = readFile(file, visitor); errors.Is(err, errNoObjects) {
			return nil
		}
		if found = true; info.ModTime().After(newest) {
			newest = info.ModTime()
		}
		return named(file, err)
	})
	if err == nil && !found {
		err = named(path, errors.New("no .yaml, .yml or .json file in this folder holds a Kubernetes object"))
	}
	return newest, err
}

// isManifest leaves out the ._ files that macOS adds to archives.
func isManifest(file string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(file))) &&
		!strings.HasPrefix(filepath.Base(file), "._")
}

func named(path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

func readFile(path string, visitor Visitor) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return Read(file, visitor)
}

// Read reads one stream, in UTF-8 or, after a byte order mark, UTF-16.
func Read(stream io.Reader, visitor Visitor) error {
	text := bufio.NewReaderSize(transform.NewReader(stream, unicode.BOMOverride(unicode.UTF8.NewDecoder())), 64<<10)
	head, err := text.Peek(4096)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	out := &emitter{visitor: visitor}
	switch head = bytes.TrimSpace(head); {
	case bytes.IndexByte(head, 0) >= 0:
		return errNotText
	case bytes.HasPrefix(head, []byte("{")), bytes.HasPrefix(head, []byte("[")):
		err = readJSON(text, out)
	default:
		err = readYAML(text, out)
	}
	if err == nil && !out.found {
		return errNoObjects
	}
	return err
}
