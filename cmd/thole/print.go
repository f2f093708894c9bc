package main

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/tholepin/thole/internal/base/jsonline"
	"github.com/tholepin/thole/internal/base/terminal"
)

// escape makes text from a model or a user safe to print.
var escape = terminal.Escape

// escapeLines is escape for cobra's messages, which it lays out with newlines and tabs.
func escapeLines(text string) string {
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(text, "\t", "  ")), "\n")
	for i, line := range lines {
		lines[i] = escape(line)
	}
	return strings.Join(lines, "\n")
}

// table collects rows and prints them, escaped, in aligned columns.
type table struct{ text strings.Builder }

func (t *table) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = escape(fmt.Sprint(cell))
	}
	t.text.WriteString(strings.TrimRight(strings.Join(texts, "\t"), "\t") + "\n")
}

func (t *table) print(w io.Writer) error {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(columns, t.text.String()); err != nil {
		return err
	}
	return columns.Flush()
}

// printJSON prints value on one line.
func printJSON(w io.Writer, value any) error {
	line, err := jsonline.Marshal(value)
	if err == nil {
		_, err = w.Write(line)
	}
	return err
}

// orEmpty makes a nil list print as [] in JSON, and not as null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }
