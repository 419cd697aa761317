// Package clip fits text into the API server's limits, which count bytes.
package clip

import "strings"

const (
	ellipsis = "..."
	// maxNote is the most that the API server takes as an Event's text.
	maxNote = 1024
)

// Text returns at most limit bytes of whole characters. A cut text is a copy, so the rest can be freed.
func Text(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}

// Note fits text into an Event.
func Note(text string) string { return Text(text, maxNote) }
