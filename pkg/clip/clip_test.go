package clip

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestText(t *testing.T) {
	for text, want := range map[string]string{"": "", "12345678": "12345678", "123456789": "12345...", "日本語です": "日..."} {
		assert.Equal(t, want, Text(text, 8))
	}
	assert.LessOrEqual(t, len(Note(strings.Repeat("語", 1000))), 1024)
}
