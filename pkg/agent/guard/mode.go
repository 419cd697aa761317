package guard

import (
	"errors"
	"slices"
)

// Mode says what the guard does. It is a flag.Value.
type Mode string

// The modes.
const (
	// ModeEnforce refuses the deletion, and hands the tracking mark over.
	ModeEnforce Mode = "enforce"
	// ModeAudit allows the deletion, with a warning and an audit annotation, and moves no mark.
	ModeAudit Mode = "audit"
	// ModeOff removes the policy. Shared Namespaces are still reported.
	ModeOff Mode = "off"
)

func (m *Mode) String() string { return string(*m) }

// Set accepts only the three modes.
func (m *Mode) Set(text string) error {
	if !slices.Contains([]Mode{ModeEnforce, ModeAudit, ModeOff}, Mode(text)) {
		return errors.New("must be enforce, audit or off")
	}
	*m = Mode(text)
	return nil
}
