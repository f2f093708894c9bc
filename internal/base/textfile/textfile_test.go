package textfile_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/textfile"
)

func TestLines(t *testing.T) {
	for name, text := range map[string]string{
		"clean":            "é\n \n\nb\n",
		"no final newline": "é\n \n\nb",
		"CRLF":             "é\r\n \r\n\r\nb\r\n",
		"UTF-8 BOM":        "\xef\xbb\xbfé\n \n\nb\n",
		"UTF-16":           "\xff\xfe\xe9\x00\n\x00 \x00\n\x00\n\x00b\x00",
	} {
		var lines []string
		for line, err := range textfile.Lines(strings.NewReader(text)) {
			require.NoError(t, err, name)
			lines = append(lines, line)
		}
		assert.Equal(t, []string{"é", " ", "", "b"}, lines, name)
	}
}
