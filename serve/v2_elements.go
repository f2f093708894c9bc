package serve

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/tholepin/thole/internal/base/numeral"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// pollEvery is the elements between two polls: about a millisecond's worth.
const pollEvery = 1 << 13

// datatype is one of the protocol's types of element.
type datatype struct {
	size int
	// held is the type of tensor that takes it.
	held tensor.DType
	// widen, for a type that tensors lack, writes an element as the held type. It fails if that cannot hold it.
	widen func(to, from []byte) bool
}

var datatypes = map[string]datatype{
	"BOOL": {1, tensor.Bool, nil}, "INT8": {1, tensor.Int8, nil}, "UINT8": {1, tensor.Uint8, nil},
	"INT16": {2, tensor.Int16, nil}, "UINT16": {2, tensor.Uint16, nil}, "INT32": {4, tensor.Int32, nil},
	"INT64": {8, tensor.Int64, nil}, "FP32": {4, tensor.Float32, nil}, "FP64": {8, tensor.Float64, nil},
	"UINT32": {4, tensor.Int64, func(to, from []byte) bool { return copy(to, from) > 0 }},
	"UINT64": {8, tensor.Int64, func(to, from []byte) bool { return copy(to, from) > 0 && from[7] < 0x80 }},
	"BF16":   {2, tensor.Float32, func(to, from []byte) bool { return copy(to[2:], from) > 0 }},
	"FP16":   {2, tensor.Float32, widenHalf},
}

func widenHalf(to, from []byte) bool {
	const infinite, rebias = 0x7c00, 0x1p112
	half := uint32(binary.LittleEndian.Uint16(from))
	bits := half&0x8000<<16 | half&0x7fff<<13
	if half&infinite == infinite {
		bits |= 0xff << 23
	} else {
		bits = math.Float32bits(math.Float32frombits(bits) * rebias)
	}
	binary.LittleEndian.PutUint32(to, bits)
	return true
}

// datatypeName is "" for a type that the protocol lacks.
func datatypeName(dtype tensor.DType) string {
	for name, kind := range datatypes {
		if kind.held == dtype && kind.widen == nil {
			return name
		}
	}
	return ""
}

func numeralOf(dtype tensor.DType) numeral.Type { return numeral.TypeOf(dtype.String(), dtype.Size()) }

func allocate(m meter, dtype tensor.DType, shape tensor.Shape) (*tensor.Tensor, error) {
	if err := m.charge(int64(shape.Len()) * int64(dtype.Size())); err != nil {
		return nil, err
	}
	return tensor.Zeros(dtype, shape...)
}

// load copies binary elements. They are little-endian, as is every machine that Thole runs on.
func (kind datatype) load(m meter, data []byte, shape tensor.Shape) (*tensor.Tensor, error) {
	if kind.held == tensor.Bool && slices.ContainsFunc(data, func(b byte) bool { return b > 1 }) {
		return nil, badRequest("a BOOL must be the byte 0 or 1")
	}
	t, err := allocate(m, kind.held, shape)
	if err != nil {
		return nil, err
	}
	if kind.widen == nil {
		copy(t.Bytes(), data)
		return t, nil
	}
	elements, size := t.Bytes(), kind.held.Size()
	return t, each(m, t.Len(), func(i int) error {
		if !kind.widen(elements[i*size:][:size], data[i*kind.size:][:kind.size]) {
			return badRequest("element %d is beyond the range of %v", i, kind.held)
		}
		return nil
	})
}

// each visits the numbers below count, and polls now and then.
func each(m meter, count int, visit func(int) error) (err error) {
	for i := 0; i < count && err == nil; i++ {
		if err = visit(i); err == nil && i%pollEvery == pollEvery-1 {
			err = m.poll()
		}
	}
	return err
}

// convert fails if anything would be lost but a float's precision.
func convert(m meter, t *tensor.Tensor, want tensor.DType) (*tensor.Tensor, error) {
	if t.DType() == tensor.Bool || want == tensor.Bool || datatypeName(want) == "" {
		return nil, badRequest("only real numbers are converted")
	}
	converted, err := allocate(m, want, t.Shape())
	if err != nil {
		return nil, err
	}
	from, to := op.Of(t), op.Of(converted)
	return converted, each(m, t.Len(), func(i int) error {
		was, fits := to.Convert(i, &from)
		if fits {
			return nil
		}
		kind, fault := numeralOf(t.DType()), "is beyond the range of "+want.String()
		if numeralOf(want).IsInteger() && was.Float != math.Trunc(was.Float) {
			fault = "is not a whole number"
		}
		return badRequest("element %d, %s, %s", i, kind.Append(nil, t.Bytes()[i*kind.Size:]), fault)
	})
}

// parseElements reads valid JSON that is a flat list, or lists nested as the shape is, or at rank 0 a lone value.
func parseElements(m meter, text []byte, dtype tensor.DType, shape tensor.Shape) (*tensor.Tensor, error) {
	count := shape.Len()
	if most := bytes.Count(text, []byte(",")) + 1; count > most {
		return nil, badRequest("the shape %v has %d elements, but the data has at most %d", shape, count, most)
	}
	t, err := allocate(m, dtype, shape)
	if err != nil {
		return nil, err
	}
	p := &elementParser{meter: m, text: text, kind: numeralOf(dtype), elements: t.Bytes()[:0], whole: shape}
	switch first := p.next(); {
	case first != '[' && len(shape) == 0:
		err = p.element()
	case len(shape) > 1 && first == '[' && bytes.HasPrefix(bytes.TrimLeft(p.text[1:], jsonSpace), []byte("[")):
		err = p.list(shape)
	default:
		err = p.list(tensor.Shape{count})
	}
	return t, err
}

const jsonSpace = " \t\r\n"

type elementParser struct {
	meter
	text     []byte
	kind     numeral.Type
	elements []byte
	whole    tensor.Shape
	steps    int
}

// next returns the byte at which the next item or the end of its list stands.
func (p *elementParser) next() byte {
	for ; len(p.text) > 0; p.text = p.text[1:] {
		if c := p.text[0]; c > ' ' && c != ',' {
			return c
		}
	}
	return 0
}

func (p *elementParser) list(shape tensor.Shape) (err error) {
	if p.next() != '[' {
		return p.misfit("has a value where a list should be")
	}
	p.text = p.text[1:]
	for i := 0; i < shape[0] && err == nil; i++ {
		switch {
		case p.next() == ']':
			return p.misfit(fmt.Sprintf("has a list of %d where %d should be", i, shape[0]))
		case len(shape) > 1:
			err = p.list(shape[1:])
		default:
			err = p.element()
		}
		if p.steps++; err == nil && p.steps%pollEvery == 0 {
			err = p.poll()
		}
	}
	if err != nil {
		return err
	}
	if p.next() != ']' {
		return p.misfit(fmt.Sprintf("has a list of more than %d", shape[0]))
	}
	p.text = p.text[1:]
	return nil
}

func (p *elementParser) element() (err error) {
	if p.next() == '[' {
		return p.misfit("has a list where a value should be")
	}
	end := 0
	for end < len(p.text) && p.text[end] > ' ' && p.text[end] != ',' && p.text[end] != ']' {
		end++
	}
	word, index := p.text[:end], len(p.elements)/p.kind.Size
	if p.text = p.text[end:]; end > 2 && word[0] == '"' && word[end-1] == '"' {
		word = word[1 : end-1]
	}
	if p.elements, err = p.kind.Parse(p.elements, word); err != nil {
		return badRequest("element %d, %.40s, %v", index, word, err)
	}
	return nil
}

func (p *elementParser) misfit(fault string) error {
	return badRequest("the data %s, for the shape %v", fault, p.whole)
}
