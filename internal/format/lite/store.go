package lite

import (
	"encoding/binary"
	"fmt"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/format"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/tensor"
)

// The slots of the tables in Paddle Lite's param.fbs.
const (
	combinedParams = 0

	paramName   = 1
	paramTensor = 3

	storedDims = 2
	storedCode = 3
	storedData = 4
)

// store reads the weights that follow the graph.
type store struct {
	content format.Content
	slab    *memory.Slab
	// wanted is unset if only the graph is being read.
	wanted     bool
	parameters map[string]graph.Value
	held       int64
}

func (s *store) read(meta uint64, data []byte, limits limit.Limits) error {
	s.parameters = map[string]graph.Value{}
	if s.wanted {
		s.slab.Expect(int64(len(data)))
	}
	b := newBuffer(data)
	if meta == 1 {
		for param := range b.root().children(combinedParams) {
			if err := s.add(param, limits); err != nil {
				return err
			}
		}
		return b.err
	}
	// After a version come two headers, each behind its length. The second starts with the count.
	at := 4 + int64(b.number(2, 2))
	count := b.number(at+2, 2)
	at += 2 + int64(b.number(at, 2))
	for range count {
		size, skip := int64(b.number(at, 4)), int64(b.number(at+4, 4))
		if skip > size {
			return errDamaged
		}
		if err := s.add(newBuffer(b.bytes(at+4+skip, size-skip)).root(), limits); err != nil {
			return err
		}
		at += 4 + size
	}
	if b.err == nil && at != int64(len(data)) {
		return fmt.Errorf("%w: it does not end with its last parameter", errDamaged)
	}
	return b.err
}

func (s *store) add(param table, limits limit.Limits) error {
	stored := param.child(paramTensor)
	v := graph.Value{Name: param.text(paramName), Shape: readShape(stored, storedDims)}
	code, data := stored.int32(storedCode), stored.child(storedData).elements(1)
	if param.err != nil {
		return param.err
	}
	if len(s.parameters)/variablesEach > limits.Operators {
		return limit.Errorf("the graph has more parameters than fit the limit of %d operators", limits.Operators)
	}
	if len(v.Shape) == 0 && len(data) == 0 { // The optimiser saves variables that it has never filled.
		v.Shape = tensor.Shape{0}
	}
	if err := s.fill(&v, code, data); err != nil {
		return fmt.Errorf("parameter %.200q: %w", v.Name, err)
	}
	s.parameters[v.Name] = v
	return nil
}

// fill copies the elements, which are never aligned in the file.
func (s *store) fill(v *graph.Value, code int64, data []byte) (err error) {
	if v.DType, err = graph.DTypeOf(code); err != nil {
		return err
	}
	if v.DType == tensor.Complex64 || v.DType == tensor.Complex128 || code == graph.CodeBFloat16 {
		return fmt.Errorf("%w: Paddle Lite has no type code %d", tensor.ErrDType, code)
	}
	size, err := v.Shape.ByteLen(v.DType)
	if err != nil {
		return err
	}
	stored := size
	if code == graph.CodeFloat16 {
		stored /= 2
	}
	// A tensor that was quantised in place may keep the room that its floats took.
	if len(data) < stored || len(data) > 4*stored {
		return fmt.Errorf("%w: %v%v has %d bytes", errDamaged, v.DType, v.Shape, len(data))
	}
	if !s.wanted {
		return nil
	}
	if s.held += int64(size); s.held > limit.Machine() {
		return limit.Errorf("the weights do not fit the %s of memory that there are", limit.Bytes(limit.Machine()))
	}
	slab := s.slab
	if isQuantized(*v) {
		slab = nil // They are dropped once they have been multiplied out, and a slab frees nothing.
	}
	if v.Const, err = tensor.FromBytes(v.DType, slab.New(size), v.Shape...); err != nil {
		return err
	}
	elements := v.Const.Bytes()
	if code == graph.CodeFloat16 {
		floats := memory.As[uint32](elements)
		for i := range floats {
			floats[i] = format.WidenFloat16(binary.LittleEndian.Uint16(data[2*i:]))
		}
		return nil
	}
	err = s.content.Copy(elements, data[:size])
	if v.DType == tensor.Bool {
		memory.NormalizeBools(elements)
	} else if memory.BigEndian() {
		memory.SwapBytes(elements, v.DType.Size())
	}
	return err
}
