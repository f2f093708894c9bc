package searchable

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// A value is a dictionary, an array, a reference, or anything else as the string that spells it. Each prints as PDF.
type (
	dictionary map[string]any // by names, with their slashes
	array      []any
	reference  struct{ number, generation int }
)

func (r reference) String() string { return fmt.Sprintf("%d %d R", r.number, r.generation) }

func (a array) String() string { return fmt.Sprint([]any(a)) }

func (d dictionary) String() string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(d)) {
		fmt.Fprintf(&text, "%s %v ", key, d[key])
	}
	return "<<" + text.String() + ">>"
}

var errSyntax = errors.New("its objects are malformed")

const (
	spaces     = "\x00\t\n\f\r "
	delimiters = "()<>[]/"
	maxDepth   = 256
)

// parser reads what PDFium writes, which has no comments. After an error it gives only empty tokens.
type parser struct {
	in  *bufio.Reader
	err error
}

func newParser(file io.ReaderAt, offset int64) *parser {
	return &parser{in: bufio.NewReader(io.NewSectionReader(file, offset, math.MaxInt64-offset))}
}

func (p *parser) peek() byte {
	next, err := p.in.Peek(1)
	if err != nil || p.err != nil {
		p.err = errSyntax
		return 0
	}
	return next[0]
}

func (p *parser) token() string {
	var token []byte
	take := func() byte {
		token = append(token, p.peek())
		_, _ = p.in.Discard(1)
		return token[len(token)-1]
	}
	for strings.IndexByte(spaces, p.peek()) >= 0 && p.err == nil {
		_, _ = p.in.Discard(1)
	}
	switch first := take(); {
	case first == '[' || first == ']':
	case (first == '<' || first == '>') && p.peek() == first:
		take()
	case first == '<':
		for p.err == nil && token[len(token)-1] != '>' {
			take()
		}
	case first == '(':
		for open := 1; open > 0 && p.err == nil; {
			switch take() {
			case '\\':
				take()
			case '(':
				open++
			case ')':
				open--
			}
		}
	default:
		for strings.IndexByte(spaces+delimiters, p.peek()) < 0 {
			take()
		}
	}
	if p.err != nil {
		return ""
	}
	return string(token)
}

// values reads up to a token, and past it.
func (p *parser) values(end string, depth int) (list array) {
	if depth > maxDepth {
		p.err = errSyntax
	}
	for token := p.token(); token != end && p.err == nil; token = p.token() {
		switch last := len(list) - 1; {
		case token == "[":
			list = append(list, p.values("]", depth+1))
		case token == "<<":
			d := dictionary{}
			for pair := range slices.Chunk(p.values(">>", depth+1), 2) {
				d[fmt.Sprint(pair[0])] = pair[len(pair)-1]
			}
			list = append(list, d)
		case token == "R" && last > 0:
			list = append(list[:last-1], reference{integer(list[last-1]), integer(list[last])})
		case token == "stream" && depth == 0:
			return append(list, token)
		default:
			list = append(list, token)
		}
	}
	return list
}

// integer returns 0 for any other value.
func integer(value any) int {
	text, _ := value.(string)
	n, _ := strconv.Atoi(text)
	return n
}
