package onnx

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/format"
	"github.com/tholepin/thole/internal/format/wire"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/tensor"
)

// smallTensor is the most elements of a constant that may stand for an attribute. Such constants
// are read even when the weights are not.
const smallTensor = 256

// stored is a TensorProto.
type stored struct {
	message, name []byte
	element       element
	shape         tensor.Shape
	// raw has the elements as little-endian numbers, and is nil if they are in a typed list.
	raw      []byte
	external bool
}

func (m *model) describe(message []byte) stored {
	t := stored{message: message, shape: tensor.Shape{}}
	for f := range m.Fields(message) {
		switch f.Number {
		case tensorDims:
			t.shape = wire.AppendRepeated(&m.Decoder, t.shape, f, protowire.VarintType, sizeOf)
			m.checkRank(len(t.shape))
		case tensorType:
			t.element = element(f.Int32())
		case tensorName:
			t.name = f.Bytes
		case tensorRaw:
			t.raw = f.Bytes
		case tensorLocation:
			t.external = f.Bool()
		}
	}
	return t
}

// sizeOf gives -1 for a size that is negative or does not fit an int.
func sizeOf(f wire.Field) int {
	if f.Bits > math.MaxInt {
		return -1
	}
	return int(f.Bits)
}

func (m *model) checkRank(rank int) {
	if rank > limit.MostRank {
		m.fail(limit.Errorf("a tensor is declared with more than %d dimensions", limit.MostRank))
	}
}

// load returns the value of a stored tensor whose element type Thole has.
func (m *model) load(t stored, name string) value {
	m.spend()
	if v := m.loaded[&t.message[0]]; v != nil {
		return v
	}
	v := &graph.Value{Name: name, DType: t.element.dtype(), Shape: t.shape}
	if t.shape.Len() > smallTensor {
		m.loaded[&t.message[0]] = v
	}
	size, err := t.shape.ByteLen(v.DType)
	if err == nil && (m.store.wanted || t.shape.Len() <= smallTensor) {
		v.Const, err = m.elements(t, size)
	}
	if err != nil && (m.store.wanted || !t.external || slices.Contains(t.shape, -1)) {
		m.fail(fmt.Errorf("tensor %.200q: %w", name, err))
	}
	return v
}

// elements reads a tensor that takes size bytes once it is read. Nothing is allocated for elements
// that the file does not have.
func (m *model) elements(t stored, size int) (*tensor.Tensor, error) {
	dtype, length := t.element.dtype(), size
	if t.element.isHalf() {
		length /= 2
	}
	read, err := m.locate(t, length)
	if err != nil {
		return nil, err
	}
	data, err := m.store.allocate(size)
	if err != nil {
		return nil, err
	}
	// Halves are read into the end of the tensor, where widening from the start never overtakes them.
	tail := data[size-length:]
	if err := read(tail); err != nil {
		return nil, err
	}
	switch {
	case t.element.isHalf():
		widen, floats := format.WidenFloat16, memory.As[uint32](data)
		if t.element == bfloat16Element {
			widen = format.WidenBFloat16
		}
		for i := range floats {
			floats[i] = widen(binary.LittleEndian.Uint16(tail[2*i:]))
		}
	case dtype == tensor.Bool:
		memory.NormalizeBools(data)
	case memory.BigEndian():
		memory.SwapBytes(data, dtype.Size())
	}
	return tensor.FromBytes(dtype, data, t.shape...)
}

var errElementCount = errors.New("its elements do not fit its shape")

// locate checks that the elements are there, and returns the function that reads their length bytes.
func (m *model) locate(t stored, length int) (func(dst []byte) error, error) {
	switch {
	case t.external:
		return m.store.locate(m.placeOf(t), length)
	case t.raw == nil:
		return m.locateList(t, length)
	case len(t.raw) != length:
		return nil, errElementCount
	}
	return func(dst []byte) error { return m.store.content.Copy(dst, t.raw) }, nil
}

// locateList is locate for elements in the repeated field of their type, packed or not.
func (m *model) locateList(t stored, length int) (func(dst []byte) error, error) {
	number, fixed := protowire.Number(tensorInt32s), false
	switch dtype := t.element.dtype(); {
	case t.element == float32Element:
		number, fixed = tensorFloats, true
	case dtype == tensor.Float64:
		number, fixed = tensorDoubles, true
	case dtype == tensor.Int64:
		number = tensorInt64s
	}
	count := t.shape.Len()
	if count > len(t.message) || fixed && length > len(t.message) {
		return nil, errElementCount
	}
	width := length / max(count, 1)
	return func(dst []byte) (err error) {
		for f := range m.Fields(t.message) {
			switch {
			case f.Number != number:
			case f.Type != protowire.BytesType:
				dst, err = putNumber(dst, f.Bits, width)
			case !fixed:
				dst, err = putVarints(dst, f.Bytes, width)
			case len(f.Bytes) > len(dst):
				err = errElementCount
			default:
				dst, err = dst[len(f.Bytes):], m.store.content.Copy(dst[:len(f.Bytes)], f.Bytes)
			}
			if err != nil {
				return err
			}
		}
		if len(dst) > 0 {
			return errElementCount
		}
		return nil
	}, nil
}

// putNumber writes the low bytes of a number, and returns what is left of dst.
func putNumber(dst []byte, bits uint64, width int) ([]byte, error) {
	if len(dst) < max(width, 1) {
		return nil, errElementCount
	}
	for i := range width {
		dst[i] = byte(bits >> (8 * i))
	}
	return dst[width:], nil
}

func putVarints(dst, packed []byte, width int) (_ []byte, err error) {
	for len(packed) > 0 && err == nil {
		bits, n := protowire.ConsumeVarint(packed)
		if n < 0 {
			return nil, protowire.ParseError(n)
		}
		dst, err = putNumber(dst, bits, width)
		packed = packed[n:]
	}
	return dst, err
}

func (m *model) placeOf(t stored) (p place) {
	for f := range m.Fields(t.message) {
		if f.Number != tensorExternal {
			continue
		}
		switch text := string(m.Find(f.Bytes, entryValue).Bytes); string(m.Find(f.Bytes, entryKey).Bytes) {
		case "location":
			p.location = text
		case "offset":
			p.offset = text
		case "length":
			p.length = text
		}
	}
	return p
}
