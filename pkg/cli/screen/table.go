package screen

import "strings"

// maxPadding keeps one overlong cell from widening every row.
const maxPadding = 80

// Row is one line of a table.
type Row struct {
	Cells []string
	// Tone colours the table's accented column.
	Tone Tone
	// Detail is a paragraph below the row. Neighbours with the same one share it.
	Detail string
}

// Table prints rows in columns. It remembers their widths, so that a watch can add rows.
type Table struct {
	// Header is printed before the first rows, unless it is nil.
	Header []string
	// Accent is the index of the column that takes each row's tone.
	Accent int
	widths []int
}

// Rows adds rows to a table.
func (s *Screen) Rows(t *Table, rows []Row) {
	if len(rows) > 0 && t.Header != nil {
		rows, t.Header = append([]Row{{Cells: t.Header}}, rows...), nil
	}
	for _, row := range rows {
		for i, text := range row.Cells {
			if i == len(t.widths) {
				t.widths = append(t.widths, 0)
			}
			t.widths[i] = max(t.widths[i], min(width(cell(text)), maxPadding))
		}
	}
	for n, row := range rows {
		var line strings.Builder
		for i, text := range row.Cells {
			text = cell(text)
			padding := max(t.widths[i]-width(text), 0) + 2
			if i == t.Accent {
				text = s.paint(row.Tone, text)
			}
			if line.WriteString(text); i < len(row.Cells)-1 {
				line.WriteString(strings.Repeat(" ", padding))
			}
		}
		s.write(line.String() + "\n")
		if row.Detail != "" && (n == len(rows)-1 || rows[n+1].Detail != row.Detail) {
			s.wrap("  ", "  ", Plain, "", row.Detail)
		}
	}
}

// cell is never empty, so that awk finds every column.
func cell(text string) string {
	if text == "" {
		return "-"
	}
	return Clean(text)
}

// Node is one entry of a tree.
type Node struct {
	Tone     Tone
	Label    string
	Text     string
	Children []*Node
}

// Add appends a child, and returns it.
func (n *Node) Add(tone Tone, label, text string) *Node {
	child := &Node{Tone: tone, Label: label, Text: text}
	n.Children = append(n.Children, child)
	return child
}

// Tree writes a node with all below it.
func (s *Screen) Tree(root *Node) { s.branch(root, "", "") }

func (s *Screen) branch(n *Node, first, indent string) {
	rest := indent + "   "
	if len(n.Children) > 0 {
		rest = indent + "│  "
	}
	s.wrap(first, rest, n.Tone, n.Label, n.Text)
	for i, child := range n.Children {
		if i == len(n.Children)-1 {
			s.branch(child, indent+"└─ ", indent+"   ")
		} else {
			s.branch(child, indent+"├─ ", indent+"│  ")
		}
	}
}
