// Package composite defines operators as short sequences of other operators, whose kernels, threads
// and checks they thereby share. The intermediate tensors live in scratch memory.
package composite

import (
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// value names a tensor: an intermediate one by its index, or an input by the complement of its index.
type value int

type step struct {
	operator op.Operator
	in, out  []value
}

// view is a step that gives its first input another shape, which it appends to dims.
type view func(dims tensor.Shape, in []*op.Tensor) tensor.Shape

func (v view) Infer(in, out []*op.Tensor) error {
	*out[0] = op.Tensor{DType: in[0].DType, Shape: v(out[0].Shape[:0], in), Data: in[0].Data}
	return nil
}

func (view) Run(*compute.Context, []*op.Tensor, []*op.Tensor) error { return nil }

// sequence is an operator with one output, which is the last intermediate tensor.
type sequence struct {
	// check refuses the inputs that the steps would accept, or would blame in terms of their own.
	check func(in []*op.Tensor) error
	steps []step
	// values counts the intermediate tensors. The output is computed as result, and then only viewed.
	values, result value
	frames         memory.Spares[frame]
}

var _ op.Costly = (*sequence)(nil)

// frame holds the headers of one call, so that a call allocates nothing.
type frame struct {
	tensors []op.Tensor
	in, out []*op.Tensor
}

func (f *frame) resolve(dst []*op.Tensor, values []value, in []*op.Tensor) []*op.Tensor {
	for _, v := range values {
		if v < 0 {
			dst = append(dst, in[^v])
		} else {
			dst = append(dst, &f.tensors[v])
		}
	}
	return dst
}

func (s *sequence) borrow() *frame {
	if f := s.frames.Take(); f != nil {
		return f
	}
	return &frame{tensors: make([]op.Tensor, s.values)}
}

func (s *sequence) release(f *frame) {
	for i := range f.tensors {
		f.tensors[i].Data = nil
	}
	clear(f.in[:cap(f.in)])
	s.frames.Put(f)
}

// infer sets the headers of a step's outputs, and leaves its arguments in the frame.
func (f *frame) infer(s step, in []*op.Tensor) error {
	f.in, f.out = f.resolve(f.in[:0], s.in, in), f.resolve(f.out[:0], s.out, in)
	err := s.operator.Infer(f.in, f.out)
	for i := 0; i < len(f.out) && err == nil; i++ {
		_, err = f.out[i].ByteLen()
	}
	return err
}

func (s *sequence) Infer(in, out []*op.Tensor) error {
	if s.check != nil {
		if err := s.check(in); err != nil {
			return err
		}
	}
	f := s.borrow()
	defer s.release(f)
	for _, step := range s.steps {
		if err := f.infer(step, in); err != nil {
			return err
		}
	}
	out[0].SetLike(&f.tensors[s.values-1])
	return nil
}

func (*sequence) Cost(_, _ []*op.Tensor) op.Cost { return op.Cost{Uncounted: true} }

func (s *sequence) Run(c *compute.Context, in, out []*op.Tensor) error {
	f := s.borrow()
	defer s.release(f)
	for _, step := range s.steps {
		if err := f.infer(step, in); err != nil {
			return err
		}
		if _, isView := step.operator.(view); isView || op.AllEmpty(f.out) {
			continue
		}
		for i, t := range f.out {
			if t.Data = out[0].Data; step.out[i] != s.result {
				t.Data = compute.Scratch[byte](c, t.Len()*t.DType.Size())
			}
		}
		mark := c.Mark()
		if err := step.operator.Run(c, f.in, f.out); err != nil {
			return err
		}
		c.Release(mark)
		c.Poll()
	}
	return nil
}
