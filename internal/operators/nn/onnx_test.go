package nn_test

import (
	"fmt"
	"testing"

	"github.com/tholepin/thole/internal/testing/optest"
	"github.com/tholepin/thole/tensor"
)

// The ONNX reader's tests have the answers of these forms.
func TestFormsForONNXKeepTheContract(t *testing.T) {
	x, scales := optest.Random(2, 5, 31, 29), optest.Zeros(tensor.Float32, 4)
	copy(scales.Float32s(), []float32{1, 1, 2.5, 0.6})
	calls := []optest.Call{
		{Name: "resize", In: slots{"X": {x}, "Sizes": {optest.Ints(3, 2, 40, 9)}}, Attrs: attrs{"method": "cubic"}},
		{Name: "resize", In: slots{"X": {x}, "Scales": {scales}}, Attrs: attrs{"method": "linear", "antialias": true}},
	}
	for _, method := range []string{"nearest", "linear", "cubic"} {
		calls = append(calls, optest.Call{Name: "resize", In: slots{"X": {x}, "Scales": {scales}}, Attrs: attrs{"method": method}})
	}
	for _, layout := range []string{"NCHW", "NHWC"} {
		for _, dilation := range []int{1, 2} {
			calls = append(calls, onX("pool2d", x, attrs{
				"data_format": layout, "pooling_type": "avg", "ksize": []int{3, 2}, "strides": []int{2, 2}, "ceil_mode": true,
				"paddings": []int{0, 2, 1, 0}, "dilations": []int{dilation, 1}, "exclusive": false, "exact_padding": true,
			}))
		}
	}
	for _, c := range calls {
		t.Run(fmt.Sprint(c.Name, c.Attrs), func(t *testing.T) {
			optest.CheckContract(t, c)
		})
	}
}
