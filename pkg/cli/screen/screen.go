// Package screen writes for a terminal: prose, tables and trees. Every string goes through Clean, so
// that text from a cluster stays text.
package screen

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/printers"
)

// Tone is the colour of some text, as an ANSI parameter.
type Tone string

// The tones.
const (
	Plain  Tone = ""
	Strong Tone = "1"
	Faint  Tone = "2"
	Bad    Tone = "31"
	Good   Tone = "32"
	Notice Tone = "33"
)

// Screen is one output stream.
type Screen struct {
	out io.Writer
	// width is where prose wraps, or 0 for nowhere.
	width    int
	terminal bool
	colour   bool
	err      error
}

// New wraps at the width of the terminal, or else at $COLUMNS if that is set.
func New(out io.Writer) *Screen {
	s := &Screen{out: out, colour: printers.AllowsColorOutput(out)}
	s.width, _ = strconv.Atoi(os.Getenv("COLUMNS"))
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		s.terminal = true
		s.width, _, _ = term.GetSize(int(file.Fd()))
	}
	return s
}

// Err returns the first write that failed.
func (s *Screen) Err() error { return s.err }

func (s *Screen) write(text string) {
	if s.err == nil {
		_, s.err = io.WriteString(s.out, text)
	}
}

// Write passes formatted data on, with its line ends and tabs but no other control character.
func (s *Screen) Write(data []byte) (int, error) {
	s.write(escape(string(data), "\n\t"))
	return len(data), s.err
}

// Clean spells out what a terminal would obey: control characters, and those that reorder text.
func Clean(text string) string { return escape(text, "") }

// escape uses JSON's notation, so that JSON keeps its meaning.
func escape(text, allowed string) string {
	unsafe := func(r rune) bool {
		return (unicode.IsControl(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)) && !strings.ContainsRune(allowed, r)
	}
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if unsafe(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func (s *Screen) paint(tone Tone, text string) string {
	if !s.colour || tone == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(tone) + "m" + text + "\x1b[0m"
}

// Blank writes an empty line.
func (s *Screen) Blank() { s.write("\n") }

// Line writes one line, however long.
func (s *Screen) Line(format string, args ...any) {
	s.write(Clean(fmt.Sprintf(format, args...)) + "\n")
}

// Prompt writes a question, and stays on its line.
func (s *Screen) Prompt(question string) { s.write(Clean(question) + " ") }

// Say writes a paragraph.
func (s *Screen) Say(format string, args ...any) {
	s.wrap("", "", Plain, "", fmt.Sprintf(format, args...))
}

// Entry writes a label, and a paragraph that hangs below it.
func (s *Screen) Entry(tone Tone, label, text string) { s.wrap("", "  ", tone, label, text) }

// wrap writes the label and the text, behind first on the first line and behind rest on the others.
// It never splits a word, since people copy names.
func (s *Screen) wrap(first, rest string, tone Tone, label, text string) {
	label = Clean(label)
	var out strings.Builder
	out.WriteString(first + s.paint(tone, label))
	column, empty := width(first)+width(label), label == ""
	for word := range strings.FieldsSeq(text) {
		word = Clean(word)
		if !empty && s.width > 0 && column+1+width(word) > s.width {
			out.WriteString("\n" + rest)
			column, empty = width(rest), true
		}
		if !empty {
			word = " " + word
		}
		out.WriteString(word)
		column, empty = column+width(word), false
	}
	s.write(out.String() + "\n")
}

func width(text string) int { return utf8.RuneCountInString(text) }
