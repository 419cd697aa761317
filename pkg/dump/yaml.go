package dump

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"sync"

	"sigs.k8s.io/yaml"
)

// pieceSize is about how much of a list is parsed at once.
const pieceSize = 64 << 10

var itemsKey = regexp.MustCompile(`^["']?items["']?:\s*(#.*)?$`)

// piece is YAML that parses by itself: a document without its items, or some of those items.
type piece struct {
	text []byte
	// line is how many lines of the file come before it.
	line  int
	items bool

	json []byte
	err  error
}

// splitter cuts YAML into pieces by its indentation. YAML libraries hold a whole document in memory
// at many times its size, and kubectl writes a whole hub as one document.
type splitter struct {
	out  *emitter
	line int
	// document gathers the lines outside the items, and run those inside.
	document, run piece
	inItems       bool
	// dash is the column in which the items start, or -1 before the first.
	dash  int
	ready []piece
}

func readYAML(text io.Reader, out *emitter) error {
	s := &splitter{out: out}
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, MaxObjectSize)
	for ; lines.Scan(); s.line++ {
		s.take(lines.Bytes())
		if len(s.document.text) > MaxObjectSize || len(s.run.text) > MaxObjectSize {
			return fmt.Errorf("line %d: %w", s.line+1, errTooLarge)
		}
		if len(s.ready) >= min(runtime.GOMAXPROCS(0), 8) {
			if err := s.flush(); err != nil {
				return err
			}
		}
	}
	if err := lines.Err(); errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("line %d: %w", s.line+1, errTooLarge)
	} else if err != nil {
		return err
	}
	s.endDocument()
	return s.flush()
}

func (s *splitter) take(line []byte) {
	// Files that were joined keep the byte order marks of their beginnings.
	line = bytes.TrimPrefix(line, []byte("\ufeff"))
	if opens(line, "---") || opens(line, "...") {
		s.endDocument()
		line = line[3:]
	}
	content := bytes.TrimLeft(line, " ")
	column := len(line) - len(content)
	if s.inItems && len(bytes.TrimSpace(content)) > 0 && content[0] != '#' {
		switch starts := opens(content, "-"); {
		case starts && s.dash < 0:
			s.dash = column
		case starts && column == s.dash && len(s.run.text) >= pieceSize:
			s.endRun()
		case !starts && column == 0:
			s.endRun()
			s.inItems = false
		}
	}
	switch {
	case s.inItems:
		s.run.add(line, s.line)
	case bytes.HasPrefix(line, []byte("%")):
		// A directive, which belongs to the next document and changes nothing here.
	case itemsKey.Match(line):
		s.inItems, s.dash = true, -1
	default:
		s.document.add(line, s.line)
	}
}

// opens reports whether the line starts with this indicator, and not just with a word that does.
func opens(line []byte, indicator string) bool {
	rest, ok := bytes.CutPrefix(line, []byte(indicator))
	return ok && (len(rest) == 0 || rest[0] == ' ' || rest[0] == '\t')
}

func (p *piece) add(line []byte, number int) {
	if len(p.text) == 0 {
		p.line = number
	}
	p.text = append(append(p.text, line...), '\n')
}

func (s *splitter) endRun() {
	s.run.items = true
	s.ready, s.run = append(s.ready, s.run), piece{}
}

func (s *splitter) endDocument() {
	if s.inItems {
		s.endRun()
	}
	s.ready, s.document, s.inItems = append(s.ready, s.document), piece{}, false
}

// flush parses the finished pieces side by side, and emits them in order.
func (s *splitter) flush() error {
	var parsing sync.WaitGroup
	for i := range s.ready {
		parsing.Go(s.ready[i].parse)
	}
	parsing.Wait()
	for _, p := range s.ready {
		emit := s.out.document
		if p.items {
			emit = s.out.sequence
		}
		if p.err != nil {
			return p.err
		}
		if err := emit(p.json); err != nil {
			return fmt.Errorf("from line %d: %w", p.line+1, err)
		}
	}
	s.ready = nil
	return nil
}

// parse is strict about repeated keys: they are the sign of two objects joined without "---", of
// which the first would be lost.
func (p *piece) parse() {
	if p.json, p.err = yaml.YAMLToJSONStrict(p.text); p.err == nil {
		return
	}
	// Once more behind empty lines, so that the error counts lines as the file does.
	if _, err := yaml.YAMLToJSONStrict(append(bytes.Repeat([]byte("\n"), p.line), p.text...)); err != nil {
		p.err = err
	}
}
