// Package terminal makes untrusted text safe to print.
package terminal

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// Escape turns whatever is not printable into a Go escape. Escaping again changes nothing.
func Escape(text string) string {
	var safe strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if strconv.IsGraphic(r) && r != utf8.RuneError {
			safe.WriteRune(r)
		} else {
			safe.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return safe.String()
}
