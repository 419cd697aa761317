package screen

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestProseWrapsAndNamesStayWhole(t *testing.T) {
	var out strings.Builder
	s := &Screen{out: &out, width: 20}
	root := &Node{Label: "Work:", Text: "one two three four five"}
	root.Add(Bad, "A", "a-name-that-is-longer-than-the-line").Add(Plain, "B", "")
	root.Add(Plain, "C", "end")
	s.Tree(root)
	assert.Equal(t, "Work: one two three\n│  four five\n├─ A\n│  │  a-name-that-is-longer-than-the-line\n│  └─ B\n└─ C end\n", out.String())
}

func TestRowsAlignDespiteColourAndShareADetail(t *testing.T) {
	var out strings.Builder
	s, table := &Screen{out: &out, colour: true}, &Table{Header: []string{"A", "B"}}
	s.Rows(table, []Row{{Cells: []string{"long", ""}, Tone: Bad, Detail: "why"}, {Cells: []string{"x", "y"}, Detail: "why"}})
	s.Rows(table, []Row{{Cells: []string{"z", "later"}}})
	assert.Equal(t, "A     B\n\x1b[31mlong\x1b[0m  -\nx     y\n  why\nz     later\n", out.String())
}

func FuzzNothingControlsTheTerminal(f *testing.F) {
	for _, text := range []string{"\x1b]0;title\a", "a\rb\nc", "\u009b2J", "\x9b2J", "\u202egnp.exe", "\x7f\b", "naïve 名前"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var out strings.Builder
		s := &Screen{out: &out}
		s.Line("%s", text)
		s.Entry(Bad, text, text)
		s.Tree(&Node{Label: text, Text: text})
		s.Rows(&Table{}, []Row{{Cells: []string{text, text}, Detail: "x" + text}})
		require.Equal(t, 5, strings.Count(out.String(), "\n"), "the text forged a line")
		_, _ = s.Write([]byte(text))
		require.False(t, strings.ContainsFunc(out.String(), func(r rune) bool {
			return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
		}))

		encoded, err := json.Marshal(text)
		require.NoError(t, err)
		out.Reset()
		_, _ = s.Write(encoded)
		require.JSONEq(t, string(encoded), out.String())
	})
}
