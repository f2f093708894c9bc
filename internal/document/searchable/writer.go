// Package searchable writes PDFs that show a scan as it was, under invisible text. docs/documents.md states
// the behaviour.
package searchable

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"fmt"
	"io"
	"strconv"
)

// writer writes a PDF's objects, and then their table. Its first error is kept for finish.
type writer struct {
	out    *bufio.Writer
	offset int64
	// entries has the objects that were written, by their numbers.
	entries map[int]entry
	// size is the first number that is not taken.
	size int
}

type entry struct {
	offset     int64
	generation int
}

func newWriter(w io.Writer) *writer {
	return &writer{out: bufio.NewWriter(w), entries: map[int]entry{}, size: 1}
}

func (w *writer) Write(data []byte) (int, error) {
	w.offset += int64(len(data))
	return w.out.Write(data)
}

// reserve returns the reference of a new object, which is yet to be written.
func (w *writer) reserve() reference {
	w.size++
	return reference{number: w.size - 1}
}

func (w *writer) begin(r reference) {
	w.entries[r.number] = entry{w.offset, r.generation}
	fmt.Fprintf(w, "%d %d obj\n", r.number, r.generation)
}

func (w *writer) object(r reference, format string, args ...any) reference {
	w.begin(r)
	fmt.Fprintf(w, format+"\nendobj\n", args...)
	return r
}

// stream writes a new one, whose dictionary has the given keys and a length.
func (w *writer) stream(keys string, parts ...[]byte) reference {
	r, length := w.reserve(), 0
	for _, part := range parts {
		length += len(part)
	}
	w.begin(r)
	fmt.Fprintf(w, "<<%s/Length %d>>\nstream\n", keys, length)
	for _, part := range parts {
		_, _ = w.Write(part)
	}
	fmt.Fprint(w, "\nendstream\nendobj\n")
	return r
}

func (w *writer) deflated(keys string, content []byte) reference {
	var packed bytes.Buffer
	z := zlib.NewWriter(&packed)
	_, _ = z.Write(content) // A Buffer cannot fail.
	_ = z.Close()
	return w.stream(keys+"/Filter/FlateDecode", packed.Bytes())
}

// finish writes the table and the trailer.
func (w *writer) finish(trailer dictionary) error {
	start := w.offset
	fmt.Fprintf(w, "xref\n0 %d\n", w.size)
	for number := range w.size {
		if e, ok := w.entries[number]; ok {
			fmt.Fprintf(w, "%010d %05d n \n", e.offset, e.generation)
		} else {
			fmt.Fprint(w, "0000000000 65535 f \n")
		}
	}
	trailer["/Size"] = w.size
	fmt.Fprintf(w, "trailer\n%v\nstartxref\n%d\n%%%%EOF\n", trailer, start)
	return w.out.Flush()
}

// numbers prints reals as PDF has them, with no exponent.
func numbers(values ...float64) string {
	var text []byte
	for _, value := range values {
		text = append(bytes.TrimSuffix(bytes.TrimRight(strconv.AppendFloat(text, value, 'f', 5, 64), "0"), []byte(".")), ' ')
	}
	return string(text[:len(text)-1])
}
