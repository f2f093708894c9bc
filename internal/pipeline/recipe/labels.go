package recipe

import (
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/tholepin/thole/internal/base/textfile"
)

// ReadLabels reads the names of classes, one a line. If the lines start with the numbers from 0 up, in
// any order, as in PaddleClas's "0 tench", those are the classes. Blank lines at either end are dropped.
func ReadLabels(file io.Reader) ([]string, error) {
	labels, err := textfile.ReadLines(file)
	if err != nil {
		return nil, err
	}
	for i, label := range labels {
		labels[i] = strings.TrimSpace(label)
	}
	for len(labels) > 0 && labels[0] == "" {
		labels = labels[1:]
	}
	for len(labels) > 0 && labels[len(labels)-1] == "" {
		labels = labels[:len(labels)-1]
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
