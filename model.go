package thole

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/tholepin/thole/internal/base/access"
	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/engine"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/tensor"
)

// mostIdle bounds the requests that a burst of callers leaves behind.
const mostIdle = 256

// Model is a loaded model. Its methods are safe to call from any number of goroutines.
type Model struct {
	inputs, outputs []TensorInfo
	metadata        map[string]string
	kernels         *kernel.Table
	threads         int
	origin          access.Origin
	// slab has weights that the engine points to. Nothing that a caller gets may point into it.
	slab memory.Slab

	// One lock covers all of these, because locking is much of the time that a tiny model takes.
	mu      sync.Mutex
	engine  *engine.Engine // nil once closed
	idle    []*request
	running int
	drained chan struct{} // made by Close, and closed when nothing runs
}

func init() { access.OriginOf = func(m any) access.Origin { return m.(*Model).origin } }

// Inputs describes the model's inputs, in the order of the file.
func (m *Model) Inputs() []TensorInfo { return cloneInfos(m.inputs) }

// Outputs describes the model's outputs, in the order in which Run returns them.
func (m *Model) Outputs() []TensorInfo { return cloneInfos(m.outputs) }

// Metadata returns a copy of the texts that an ONNX file holds about its model, by key. It is nil
// if there are none, as in all of Paddle's formats.
func (m *Model) Metadata() map[string]string { return maps.Clone(m.metadata) }

// Backend returns the name of the kernels that the model runs on.
func (m *Model) Backend() string { return m.kernels.Name }

// Precision returns "int8" if that was asked for and pays on this CPU, and otherwise "float32".
func (m *Model) Precision() string {
	if m.kernels.Dot != kernel.NoDot {
		return "int8"
	}
	return "float32"
}

// Run computes the outputs for one tensor per input name. The inputs are not written, and the
// outputs are new and belong to the caller. If ctx ends first, Run returns its error.
// Integers may lack a last axis that is declared as 1, so ids of shape [7] pass for [7,1].
func (m *Model) Run(ctx context.Context, inputs map[string]*tensor.Tensor) ([]*tensor.Tensor, error) {
	outputs := make([]*tensor.Tensor, len(m.outputs))
	if err := m.RunInto(ctx, inputs, outputs); err != nil {
		return nil, err
	}
	return outputs, nil
}

// RunInto is Run into a slice with one entry per output. A tensor in it that has the output's type
// and shape is overwritten, unless it shares memory with an input or an earlier output; any other
// entry, nil included, is replaced with a new tensor. So a loop that passes the same slice each time
// allocates nothing while the shapes stay the same. After an error the elements are undefined.
func (m *Model) RunInto(ctx context.Context, inputs map[string]*tensor.Tensor, outputs []*tensor.Tensor) error {
	if len(outputs) != len(m.outputs) {
		return fmt.Errorf("%w: the model has %d outputs, but there is room for %d", ErrInput, len(m.outputs), len(outputs))
	}
	return m.serve(ctx, inputs, outputs, func(e *engine.Engine, c *compute.Context, r *request) error {
		return e.Run(c, r.args, r)
	})
}

// Step is what one operator, or several that were fused, took in a run.
type Step struct {
	// Name joins the names of fused operators with "+".
	Name string
	// Shape is that of the first output, in Paddle's layout. Where a batch runs sample by sample,
	// it is one sample's.
	Shape tensor.Shape
	// Time is the step's share of the run's elapsed time.
	Time time.Duration
	// FLOPs counts the arithmetic of convolutions and matrix products by the direct algorithm, with
	// a multiply-add as two. It is 0 for steps that mostly move data.
	FLOPs float64
	// Layer tells the step from others of its Name. It is the file's name for the first output. Where
	// that is only a number, the last layer with weights up to the step comes first, as in conv2d_3%26.
	Layer string
	// Bytes is the size of the step's inputs, weights and outputs, whether or not they leave the cache.
	Bytes float64
}

// Profile runs the model once, drops the outputs, and reports each step in the order of running.
func (m *Model) Profile(ctx context.Context, inputs map[string]*tensor.Tensor) ([]Step, error) {
	var timings []engine.Timing
	err := m.serve(ctx, inputs, make([]*tensor.Tensor, len(m.outputs)), func(e *engine.Engine, c *compute.Context, r *request) (err error) {
		timings, err = e.Profile(c, r.args, r)
		return err
	})
	if err != nil {
		return nil, err
	}
	steps := make([]Step, len(timings))
	for i, t := range timings {
		steps[i] = Step{
			Name: t.Node.Name, Layer: t.Layer, Shape: t.Node.Out[0].PaddleShape(t.Shape),
			Time: t.Time, FLOPs: t.FLOPs, Bytes: t.Bytes,
		}
	}
	return steps, nil
}

// Close waits for the runs in progress and releases the model's memory. Later runs return
// [ErrClosed]. Closing again does nothing.
func (m *Model) Close() error {
	m.mu.Lock()
	closed := m.engine
	if closed != nil {
		m.engine, m.idle, m.drained = nil, nil, make(chan struct{})
		if m.running == 0 {
			close(m.drained)
		}
	}
	drained := m.drained
	m.mu.Unlock()
	if drained != nil {
		<-drained
	}
	if closed != nil {
		closed.Release()
		m.slab.Free()
	}
	return nil
}

func (m *Model) serve(ctx context.Context, inputs map[string]*tensor.Tensor, outputs []*tensor.Tensor,
	run func(*engine.Engine, *compute.Context, *request) error,
) error {
	e, r := m.admit()
	if e == nil {
		return ErrClosed
	}
	defer m.dismiss(r)
	if err := r.open(inputs, outputs); err != nil {
		return err
	}
	c, err := compute.Borrow(ctx, m.kernels, m.threads)
	if err != nil {
		return err
	}
	defer c.Return()
	err = run(e, c, r)
	copy(outputs, r.outputs)
	return r.explain(err)
}

// admit counts a request as running. It returns nil if the model is closed.
func (m *Model) admit() (*engine.Engine, *request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.engine == nil {
		return nil, nil
	}
	m.running++
	last := len(m.idle) - 1
	if last < 0 {
		return m.engine, newRequest(m)
	}
	r := m.idle[last]
	m.idle = m.idle[:last]
	return m.engine, r
}

func (m *Model) dismiss(r *request) {
	r.close()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.running--
	switch {
	case m.engine != nil && len(m.idle) < mostIdle:
		m.idle = append(m.idle, r)
	case m.engine == nil && m.running == 0:
		close(m.drained)
	}
}
