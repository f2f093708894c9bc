// Package npy reads and writes the header of NumPy's .npy files.
package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	magic = "\x93NUMPY"
	// MaxRank and maxHeader are NumPy's own limits.
	MaxRank   = 64
	maxHeader = 10000
)

// ErrInvalid marks data that is not a whole, valid .npy file.
var ErrInvalid = errors.New("not a valid .npy file")

// Structured is the Descr of an array of records, whose header is read no further.
const Structured = "[...]"

// Header is all that precedes the elements.
type Header struct {
	Descr        string // the byte order, kind and size of an element, as "<f4"
	FortranOrder bool
	Shape        []int
}

// CutShort explains an early end of the data, and passes on any other error.
func CutShort(err error, what string) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("%w: it ends before %s: %w", ErrInvalid, what, io.ErrUnexpectedEOF)
	}
	return err
}

// ReadHeader reads nothing past the header.
func ReadHeader(r io.Reader) (Header, error) {
	var start [len(magic) + 2]byte
	n, err := io.ReadFull(r, start[:])
	switch {
	case bytes.HasPrefix(start[:n], []byte("PK")):
		return Header{}, fmt.Errorf("%w: it is a .npz archive; save each array with numpy.save", ErrInvalid)
	case !strings.HasPrefix(magic, string(start[:min(n, len(magic))])):
		return Header{}, fmt.Errorf("%w: it does not start with NumPy's magic bytes", ErrInvalid)
	case err != nil:
		return Header{}, CutShort(err, "its header")
	}

	major, minor := start[len(magic)], start[len(magic)+1]
	if major < 1 || major > 3 || minor != 0 {
		return Header{}, fmt.Errorf("%w: version %d.%d is not supported", ErrInvalid, major, minor)
	}
	// The header's length takes two bytes in version 1, and four since.
	var field [4]byte
	if _, err := io.ReadFull(r, field[:min(2*major, 4)]); err != nil {
		return Header{}, CutShort(err, "its header")
	}
	length := binary.LittleEndian.Uint32(field[:])
	if length > maxHeader {
		return Header{}, fmt.Errorf("%w: a header of %d bytes is above the limit of %d", ErrInvalid, length, maxHeader)
	}
	text := make([]byte, length)
	if _, err := io.ReadFull(r, text); err != nil {
		return Header{}, CutShort(err, "the end of its header")
	}
	return parseHeader(string(text))
}

// parseHeader reads a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
func parseHeader(text string) (Header, error) {
	malformed := fmt.Errorf("%w: its header is malformed: %.100q", ErrInvalid, strings.TrimSpace(text))
	// No valid key or value needs its spaces.
	rest, ok := strings.CutPrefix(strings.ReplaceAll(strings.Join(strings.Fields(text), ""), `"`, "'"), "{")
	fields := map[string]string{}
	for ok && rest != "}" {
		var key string
		key, rest, ok = strings.Cut(rest, ":")
		if key == "'descr'" && strings.HasPrefix(rest, "[") {
			return Header{Descr: Structured}, nil
		}
		fields[key], rest = cutLiteral(rest)
	}
	descr, order, shape := fields["'descr'"], fields["'fortran_order'"], fields["'shape'"]
	if !ok || len(fields) != 3 || descr == "" || order != "True" && order != "False" {
		return Header{}, malformed
	}
	header := Header{Descr: strings.Trim(descr, "'"), FortranOrder: order == "True"}
	if header.Shape, ok = parseShape(shape); !ok {
		return Header{}, malformed
	}
	return header, nil
}

// cutLiteral returns the tuple, word or string at the start of text, and what follows its comma.
func cutLiteral(text string) (literal, rest string) {
	end := strings.IndexAny(text, ",}")
	if strings.HasPrefix(text, "(") {
		end = strings.Index(text, ")") + 1
	}
	end = max(end, 0)
	return text[:end], strings.TrimPrefix(text[end:], ",")
}

func parseShape(tuple string) ([]int, bool) {
	dims, ok := strings.CutPrefix(tuple, "(")
	dims = strings.TrimSuffix(strings.TrimSuffix(dims, ")"), ",")
	if !ok || dims == "" {
		return nil, ok
	}
	var shape []int
	for text := range strings.SplitSeq(dims, ",") {
		dim, err := strconv.Atoi(strings.TrimSuffix(text, "L")) // Python 2 marked long integers.
		if err != nil {
			return nil, false
		}
		shape = append(shape, dim)
	}
	return shape, len(shape) <= MaxRank
}

// Bytes returns the header byte for byte as NumPy writes it. In C order its length does not depend
// on the size of axis 0.
func (h Header) Bytes() []byte {
	const (
		alignment = 64
		// growthDigits is the room that NumPy leaves for axis 0 to grow in place.
		growthDigits = 21
	)
	dims, spare := strings.ReplaceAll(strings.Trim(fmt.Sprint(h.Shape), "[]"), " ", ", "), 0
	if len(h.Shape) == 1 {
		dims += ","
	}
	if len(h.Shape) > 0 {
		spare = growthDigits - len(strconv.Itoa(h.Shape[0]))
	}
	order := "False"
	if h.FortranOrder {
		order = "True"
	}
	text := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }", h.Descr, order, dims)
	start := []byte(magic + "\x01\x00")
	unpadded := len(start) + 2 + len(text) + spare + len("\n")
	text += strings.Repeat(" ", spare+alignment-unpadded%alignment) + "\n"
	return append(binary.LittleEndian.AppendUint16(start, uint16(len(text))), text...)
}
