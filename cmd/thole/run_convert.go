package main

import (
	"fmt"
	"maps"
	"sync"

	"github.com/spf13/cobra"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// converter gives arrays the types of a model's inputs, and says so once for each. It is safe for concurrent use.
type converter struct {
	infos  []thole.TensorInfo
	notify func(message string)
	told   sync.Map
}

func newConverter(command *cobra.Command, model *thole.Model) *converter {
	return &converter{infos: model.Inputs(), notify: notifier(command)}
}

func (c *converter) convert(given map[string]*tensor.Tensor) (map[string]*tensor.Tensor, error) {
	inputs := maps.Clone(given)
	for _, info := range c.infos {
		t := given[info.Name]
		if t.DType() == info.DType || !isNumber(t.DType()) || !isNumber(info.DType) {
			continue
		}
		var err error
		if inputs[info.Name], err = converted(t, info.DType); err != nil {
			return nil, fmt.Errorf("input %q is %v, and the model wants %v: %w", info.Name, t.DType(), info.DType, err)
		}
		if _, told := c.told.LoadOrStore(info.Name, true); !told {
			c.notify(fmt.Sprintf("input %q is converted from %v to %v", info.Name, t.DType(), info.DType))
		}
	}
	return inputs, nil
}

func isNumber(dtype tensor.DType) bool {
	return isFloat(dtype) || tensor.Int8 <= dtype && dtype <= tensor.Int64
}

func isFloat(dtype tensor.DType) bool { return dtype == tensor.Float32 || dtype == tensor.Float64 }

// converted fails if anything would be lost but a float's precision.
func converted(t *tensor.Tensor, dtype tensor.DType) (*tensor.Tensor, error) {
	result, err := tensor.Zeros(dtype, t.Shape()...)
	if err != nil {
		return nil, err
	}
	from, to := op.Of(t), op.Of(result)
	for i := range t.Len() {
		if was, fits := to.Convert(i, &from); !fits {
			return nil, fmt.Errorf("that cannot hold its value %s", formatElement(t.DType(), was))
		}
	}
	return result.WithLoD(t.LoD())
}
