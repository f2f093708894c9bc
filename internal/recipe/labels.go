package recipe

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tholepin/thole/internal/textfile"
)

// ReadLabels reads the names of classes, one a line. If the lines start with the numbers from 0 up, in
// any order, as in PaddleClas's "0 tench", those are the classes. Blank lines at either end are dropped.
func ReadLabels(file io.Reader) ([]string, error) {
	text, err := readText(file)
	if err != nil {
		return nil, err
	}
	var labels []string
	for line, err := range textfile.Lines(bytes.NewReader(bytes.TrimSpace(text))) {
		if err != nil {
			return nil, err
		}
		if !utf8.ValidString(line) || strings.ContainsAny(line, "\x00\r") {
			return nil, fmt.Errorf("label %d is not a line of UTF-8 text: save the file as UTF-8, with LF or CRLF", len(labels))
		}
		labels = append(labels, strings.TrimSpace(line))
	}
	if len(labels) == 0 {
		return nil, errors.New("the file holds no labels")
	}
	return byNumber(labels), nil
}

var numbered = regexp.MustCompile(`^(\d+)(?:\s*[:,;]\s*|\s+)(.+)$`)

// byNumber puts numbered lines in order, without their numbers. It returns any others as they are.
func byNumber(lines []string) []string {
	labels := make([]string, len(lines))
	for _, line := range lines {
		match := numbered.FindStringSubmatch(line)
		if match == nil {
			return lines
		}
		class, err := strconv.Atoi(match[1])
		if err != nil || class >= len(labels) || labels[class] != "" {
			return lines
		}
		labels[class] = match[2]
	}
	return labels
}
