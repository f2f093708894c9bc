package tensor

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/tholepin/thole/internal/base/atomicfile"
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/format/npy"
)

// ErrNPY marks data that is not a whole, valid .npy file.
var ErrNPY = npy.ErrInvalid

// ReadNPY reads one array as numpy.save writes it, in either order and byte order, and reads
// nothing past it. An element type that has no DType is an [ErrDType], and any other fault in the
// data is an [ErrNPY]. It allocates in step with what arrives, whatever the header claims, so a
// limit on r is a limit on memory.
func ReadNPY(r io.Reader) (*Tensor, error) {
	var available int64
	if file, ok := r.(*os.File); ok {
		if info, err := file.Stat(); err == nil {
			available = info.Size()
		}
	}
	return readNPY(r, available)
}

// LoadNPY is ReadNPY on a file: like numpy.load, it reads the first of several arrays. Its errors name the file.
func LoadNPY(path string) (*Tensor, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	t, err := ReadNPY(file)
	return t, withPath("read", path, err)
}

// readNPY reads from r, whose file has the given number of bytes, or 0 if that is not known.
func readNPY(r io.Reader, available int64) (*Tensor, error) {
	header, err := npy.ReadHeader(r)
	if err != nil {
		return nil, err
	}
	dtype, bigEndian, err := parseNPYDescr(header.Descr)
	if err != nil {
		return nil, err
	}
	shape := Shape(header.Shape)
	size, err := shape.ByteLen(dtype)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNPY, err)
	}
	data, err := readGrowing(r, size, available)
	if err != nil {
		return nil, npy.CutShort(err, fmt.Sprintf("the %d bytes of its %v%v", size, dtype, shape))
	}
	if bigEndian != memory.BigEndian() {
		memory.SwapBytes(data, wordSize(dtype))
	}
	if dtype == Bool {
		memory.NormalizeBools(data)
	}
	if header.FortranOrder && len(shape) > 1 {
		data = toRowMajor(data, shape, dtype.Size())
	}
	return FromBytes(dtype, data, shape...)
}

// readGrowing reads size bytes. Beyond those known to be available it allocates only in step with
// what arrives, so that a false header cannot exhaust memory.
func readGrowing(r io.Reader, size int, available int64) ([]byte, error) {
	const firstStep, growth = 1 << 20, 4
	var data []byte
	for limit := max(available, firstStep); ; limit *= growth {
		grown := memory.New(int(min(int64(size), limit)))
		if _, err := io.ReadFull(r, grown[copy(grown, data):]); err != nil {
			return nil, err
		}
		if data = grown; len(data) == size {
			return data, nil
		}
	}
}

// wordSize returns the bytes that a change of byte order reverses together.
func wordSize(dtype DType) int {
	if npyKinds[dtype] == 'c' {
		return dtype.Size() / 2
	}
	return dtype.Size()
}

// toRowMajor returns a copy of column-major data, in which axis 0 varies fastest.
func toRowMajor(data []byte, shape Shape, elementSize int) []byte {
	rowMajor := memory.New(len(data))
	rest := rowMajor
	var gather func(axis, offset, stride int)
	gather = func(axis, offset, stride int) {
		for i := range shape[axis] {
			if at := offset + i*stride; axis == len(shape)-1 {
				rest = rest[copy(rest, data[at:at+elementSize]):]
			} else {
				gather(axis+1, at, stride*shape[axis])
			}
		}
	}
	if len(data) > 0 {
		gather(0, 0, elementSize)
	}
	return rowMajor
}

// WriteNPY writes t as numpy.save would. The format has no place for a LoD, which is left out.
func WriteNPY(w io.Writer, t *Tensor) error {
	if t == nil || t.dtype.Size() == 0 {
		return fmt.Errorf("%w: the tensor is nil or has no type", ErrDType)
	}
	if len(t.shape) > npy.MaxRank {
		return fmt.Errorf("%w: NumPy allows %d dimensions, not %d", ErrShape, npy.MaxRank, len(t.shape))
	}
	for _, part := range [][]byte{npy.Header{Descr: npyDescr(t.dtype), Shape: t.shape}.Bytes(), t.data} {
		if _, err := w.Write(part); err != nil {
			return err
		}
	}
	return nil
}

// SaveNPY is WriteNPY on a file. The file is replaced in one step: if that fails it keeps its old
// content, and no reader sees a part of the new one. Its errors name the file.
func SaveNPY(path string, t *Tensor) error {
	return withPath("write", path, atomicfile.Write(path, func(w io.Writer) error { return WriteNPY(w, t) }))
}

// withPath returns err, unless it is nil, as an error that names path and no other file.
func withPath(operation, path string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return &fs.PathError{Op: operation, Path: path, Err: err}
}
