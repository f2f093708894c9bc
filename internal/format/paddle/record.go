package paddle

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/tholepin/thole/internal/format"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/tensor"
)

const (
	// recordBuffer gathers headers and small tensors. Larger ones are read straight into place.
	recordBuffer = 16 << 10
	// maxDescriptorBytes and maxLoDLevels are far above what any tensor needs.
	maxDescriptorBytes = 1 << 10
	maxLoDLevels       = 16
)

var (
	errCutShort     = errors.New("the file is cut short, or holds another model's weights")
	errNotWeights   = errors.New("not a Paddle tensor record")
	errOtherWeights = errors.New("these are another model's weights")
)

// recordReader reads the tensor records of a weights file. It keeps the first fault, after which
// every read gives zeros.
type recordReader struct {
	in        *bufio.Reader
	remaining int64
	// room is the memory that further tensors may take.
	room    int64
	slab    *memory.Slab
	err     error
	scratch [maxDescriptorBytes]byte
}

func newRecordReader(slab *memory.Slab) *recordReader {
	return &recordReader{in: bufio.NewReaderSize(nil, recordBuffer), room: limit.Machine(), slab: slab}
}

// readAll reads a file of size bytes that holds exactly one record for each of the parameters.
func (r *recordReader) readAll(file io.Reader, size int64, parameters []*graph.Value) error {
	r.in.Reset(file)
	r.remaining, r.err = size, nil
	r.slab.Expect(size)
	head, err := r.in.Peek(format.HeadBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if err := format.CheckPlaceholder(head); err != nil {
		return err
	}
	for _, parameter := range parameters {
		if err := r.readParameter(parameter); err != nil {
			return fmt.Errorf("parameter %q: %w", parameter.Name, err)
		}
	}
	if r.remaining > 0 {
		return fmt.Errorf("%d bytes follow the graph's last parameter: %w", r.remaining, errOtherWeights)
	}
	return nil
}

func (r *recordReader) readParameter(parameter *graph.Value) error {
	lod, stored := r.header()
	if r.err != nil {
		return r.err
	}
	dtype, err := graph.DTypeOf(stored.code)
	if err != nil {
		return err
	}
	if !fits(parameter, dtype, stored.shape) {
		return fmt.Errorf("the file holds %v%v where the graph declares %v%v: %w",
			dtype, stored.shape, parameter.DType, parameter.Shape, errOtherWeights)
	}
	t, err := r.elements(dtype, stored)
	if err == nil && lod != nil {
		t, err = t.WithLoD(lod)
	}
	if err != nil {
		return err
	}
	parameter.Const, parameter.DType, parameter.Shape = t, dtype, append(tensor.Shape{}, t.Shape()...)
	return nil
}

// fits reports whether a stored tensor can be the declared one.
func fits(declared *graph.Value, dtype tensor.DType, shape tensor.Shape) bool {
	// Paddle's quantiser stores int8 weights and leaves them declared as float32.
	quantised := declared.DType == tensor.Float32 && dtype == tensor.Int8
	if declared.DType != dtype && declared.DType != 0 && !quantised {
		return false
	}
	// Releases disagree on whether a scalar has the shape [] or [1].
	isScalar := func(s tensor.Shape) bool { return len(s) <= 1 && s.Len() == 1 }
	return declared.Shape == nil || isScalar(declared.Shape) && isScalar(shape) ||
		slices.EqualFunc(declared.Shape, shape, func(want, got int) bool { return want == got || want < 0 })
}

func (r *recordReader) header() (tensor.LoD, tensorDesc) {
	r.expect(r.uint32() == 0)
	levels := r.uint64()
	r.expect(levels <= maxLoDLevels)
	var lod tensor.LoD
	for ; levels > 0 && r.err == nil; levels-- {
		lod = append(lod, r.offsets())
	}
	r.expect(r.uint32() == 0)
	length := r.uint32()
	r.expect(length <= maxDescriptorBytes)
	if r.err != nil {
		return nil, tensorDesc{}
	}
	var decoder protoDecoder
	desc := decoder.tensorDesc(r.next(int(length)))
	r.expect(decoder.Err == nil)
	return lod, desc
}

func (r *recordReader) offsets() []int {
	size := r.uint64()
	r.expect(size%8 == 0)
	if r.err == nil && size > uint64(r.remaining) {
		r.err = errCutShort
	}
	var offsets []int
	for ; size > 0 && r.err == nil; size -= 8 {
		offset := r.uint64()
		r.expect(offset <= math.MaxInt)
		offsets = append(offsets, int(offset))
	}
	return offsets
}

// elements reads a tensor, having checked that the file is long enough to hold it.
func (r *recordReader) elements(dtype tensor.DType, stored tensorDesc) (*tensor.Tensor, error) {
	size, err := stored.shape.ByteLen(dtype)
	if err != nil {
		return nil, err
	}
	widen := halfPrecision(stored.code)
	if widen != nil {
		size /= 2
	}
	if int64(size) > r.remaining {
		return nil, fmt.Errorf("%d bytes are needed and %d are left: %w", size, r.remaining, errCutShort)
	}
	held := stored.shape.Len() * dtype.Size()
	if r.room -= int64(held); r.room < 0 {
		return nil, limit.Errorf("the weights do not fit the %s of memory that there are", limit.Bytes(limit.Machine()))
	}
	t, err := tensor.FromBytes(dtype, r.slab.New(held), stored.shape...)
	if err != nil {
		return nil, err
	}
	// Halves are read into the end of the tensor, where widening from the start never overtakes them.
	data := t.Bytes()[len(t.Bytes())-size:]
	r.read(data)
	switch {
	case widen != nil:
		floats := memory.As[uint32](t.Bytes())
		for i := range floats {
			floats[i] = widen(binary.LittleEndian.Uint16(data[2*i:]))
		}
	case dtype == tensor.Bool:
		memory.NormalizeBools(data)
	case memory.BigEndian():
		memory.SwapBytes(data, wordSize(dtype))
	}
	return t, r.err
}

// wordSize returns the bytes in each number of an element. A complex one holds two.
func wordSize(dtype tensor.DType) int {
	if dtype == tensor.Complex64 || dtype == tensor.Complex128 {
		return dtype.Size() / 2
	}
	return dtype.Size()
}

func (r *recordReader) uint32() uint32 { return binary.LittleEndian.Uint32(r.next(4)) }

func (r *recordReader) uint64() uint64 { return binary.LittleEndian.Uint64(r.next(8)) }

// next returns n bytes, valid until the next read.
func (r *recordReader) next(n int) []byte {
	r.read(r.scratch[:n])
	return r.scratch[:n]
}

func (r *recordReader) read(data []byte) {
	if r.err == nil {
		_, r.err = io.ReadFull(r.in, data)
		r.remaining -= int64(len(data))
	}
	if errors.Is(r.err, io.EOF) || errors.Is(r.err, io.ErrUnexpectedEOF) {
		r.err = errCutShort
	}
	if r.err != nil {
		clear(data)
	}
}

func (r *recordReader) expect(ok bool) {
	if !ok && r.err == nil {
		r.err = errNotWeights
	}
}

// halfPrecision returns the function that widens a type's bits, exactly, to those of a float32.
// It is nil for a type that is not float16 or bfloat16.
func halfPrecision(code int64) func(uint16) uint32 {
	switch code {
	case graph.CodeFloat16:
		return format.WidenFloat16
	case graph.CodeBFloat16:
		return format.WidenBFloat16
	}
	return nil
}
