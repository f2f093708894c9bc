package npystream

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/format/npy"
	"github.com/tholepin/thole/tensor"
)

// fortranBlockBytes is how far a file in Fortran order is read ahead. Its rows are scattered, so a
// block takes one read for each element of a row, however many rows it has. Tests lower it.
var fortranBlockBytes = 16 << 20

// reader reads a .npy file in order, some rows at a time. In C order the file may be a pipe.
type reader struct {
	file   *os.File
	header npy.Header
	dtype  tensor.DType
	// rowBytes is the size of one index of axis 0, or of the array at rank 0.
	rowBytes int
	start    int64 // the offset of the elements in a regular file
	next     int   // the first row that has not been returned
	ahead    *tensor.Tensor
}

func openReader(path string) (*reader, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	r := &reader{file: file}
	if err := r.readHeader(); err != nil {
		_ = file.Close()
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

func (r *reader) readHeader() (err error) {
	if r.header, err = npy.ReadHeader(r.file); err != nil {
		return err
	}
	shape := tensor.Shape(r.header.Shape)
	r.header.FortranOrder = r.header.FortranOrder && len(shape) > 1
	none, err := tensor.ReadNPY(bytes.NewReader(npy.Header{Descr: r.header.Descr, Shape: []int{0}}.Bytes()))
	if err != nil {
		return err
	}
	r.dtype = none.DType()
	if r.rowBytes, err = shape[min(len(shape), 1):].ByteLen(r.dtype); err != nil {
		return err
	}
	if r.rows() < 0 || int64(r.rows()) > math.MaxInt64/int64(max(r.rowBytes, 1)) {
		return fmt.Errorf("%w: no array has the shape %v", npy.ErrInvalid, shape)
	}
	return r.checkLength()
}

// checkLength finds a file that is cut short before any work is spent on it.
func (r *reader) checkLength() error {
	info, err := r.file.Stat()
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular() && r.header.FortranOrder:
		return errors.New("an array in Fortran order cannot be read in batches from a pipe")
	case !info.Mode().IsRegular():
		return nil
	}
	if r.start, err = r.file.Seek(0, io.SeekCurrent); err != nil {
		return err
	}
	if size := int64(r.rows()) * int64(r.rowBytes); info.Size()-r.start < size {
		return npy.CutShort(io.EOF, fmt.Sprintf("the %d bytes of its %v%v", size, r.dtype, tensor.Shape(r.header.Shape)))
	}
	return nil
}

func (r *reader) rows() int {
	if len(r.header.Shape) == 0 {
		return 1
	}
	return r.header.Shape[0]
}

// read returns the next n rows.
func (r *reader) read(n int) (t *tensor.Tensor, err error) {
	if r.header.FortranOrder {
		t, err = r.readAhead(n)
	} else {
		t, err = r.decode(n, r.file)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: from row %d: %w", r.file.Name(), r.next, err)
	}
	r.next += n
	return t, nil
}

// decode reads n rows as a file of their own, which leaves types and orders to package tensor.
func (r *reader) decode(n int, elements io.Reader) (*tensor.Tensor, error) {
	part := r.header
	part.Shape = withRows(part.Shape, n)
	return tensor.ReadNPY(io.MultiReader(bytes.NewReader(part.Bytes()), elements))
}

func (r *reader) readAhead(n int) (t *tensor.Tensor, err error) {
	if r.ahead == nil || r.ahead.Shape()[0] < n {
		if r.ahead, err = r.readColumns(max(n, min(fortranBlockBytes/max(r.rowBytes, 1), r.rows()-r.next))); err != nil {
			return nil, err
		}
	}
	if t, err = sliceRows(r.ahead, 0, n); err == nil {
		r.ahead, err = sliceRows(r.ahead, n, r.ahead.Shape()[0])
	}
	return t, err
}

func (r *reader) readColumns(n int) (*tensor.Tensor, error) {
	size, err := withRows(r.header.Shape, n).ByteLen(r.dtype)
	if err != nil {
		return nil, err
	}
	block, element := memory.New(size), int64(r.dtype.Size())
	offset := r.start + int64(r.next)*element
	for column := range slices.Chunk(block, max(n*r.dtype.Size(), 1)) {
		if _, err := r.file.ReadAt(column, offset); err != nil {
			return nil, npy.CutShort(err, "its last element")
		}
		offset += int64(r.rows()) * element
	}
	return r.decode(n, bytes.NewReader(block))
}

// withRows returns shape with n as the size of axis 0, if it has one.
func withRows(shape []int, n int) tensor.Shape {
	if len(shape) == 0 {
		return nil
	}
	return append([]int{n}, shape[1:]...)
}

// sliceRows shares t's elements.
func sliceRows(t *tensor.Tensor, from, to int) (*tensor.Tensor, error) {
	rowBytes := t.Shape()[1:].Len() * t.DType().Size()
	return tensor.FromBytes(t.DType(), t.Bytes()[from*rowBytes:to*rowBytes], withRows(t.Shape(), to-from)...)
}
