package operators_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/internal/testing/optest"
	"github.com/tholepin/thole/tensor"
)

// The tests here are for the operators whose fixtures are in the family "composite".

// random returns an input for each slot, with the shapes in the order of the slots' names.
func random(slots []string, shapes ...[]int) optest.In {
	in := optest.In{}
	for i, slot := range slots {
		in[slot] = []*op.Tensor{optest.Random(shapes[i]...)}
	}
	return in
}

func use(name, output string, attrs optest.Attrs, slots []string, shapes ...[]int) optest.Call {
	return optest.Call{Name: name, In: random(slots, shapes...), Attrs: attrs, Out: []string{output}}
}

func unpool(indices *op.Tensor) optest.Call {
	call := use("unpool", "Out", optest.Attrs{"ksize": []int{2, 2}, "strides": []int{2, 2}}, onlyX, []int{1, 1, 1, 2})
	indices.Shape = tensor.Shape{1, 1, 1, 2}
	call.In["Indices"] = []*op.Tensor{indices}
	return call
}

var (
	onlyX, onlyInput = []string{"X"}, []string{"Input"}
	filtered         = []string{"Input", "Filter"}
	termAndFactors   = []string{"Input", "X", "Y"}
	searched         = []string{"SortedSequence", "Values"}
	volume           = []int{2, 6, 7, 20, 19}
)

func TestCompositesKeepTheContract(t *testing.T) {
	for _, call := range []optest.Call{
		use("conv3d", "Output", optest.Attrs{"paddings": []int{1, 1, 1}}, filtered, volume, []int{8, 6, 3, 3, 3}),
		use("pool3d", "Out", optest.Attrs{"ksize": []int{2, 3, 2}, "pooling_type": "avg"}, onlyX, volume),
		use("trilinear_interp_v2", "Out", optest.Attrs{"out_d": 9, "out_h": 31, "out_w": 12}, onlyX, volume),
		use("addmm", "Out", optest.Attrs{"Beta": 2}, termAndFactors, []int{70}, []int{50, 60}, []int{60, 70}),
		use("swiglu", "Out", nil, onlyX, []int{50, 64}),
		use("trace", "Out", nil, onlyInput, volume),
		use("diag_embed", "Out", nil, onlyInput, []int{9, 40}),
		use("temporal_shift", "Out", optest.Attrs{"seg_num": 4}, onlyX, []int{8, 16, 9, 11}),
		use("inverse", "Output", nil, onlyInput, []int{3, 9, 9}),
		use("searchsorted", "Out", nil, searched, []int{1}, []int{4, 5}),
		unpool(optest.Ints(1, 7)),
	} {
		t.Run(call.Name, func(t *testing.T) { optest.CheckContract(t, call) })
	}
}

// conv2d_transpose allocates when it packs a filter during a run, so this one has no contract check.
func TestTransposedVolumeAgreesWithFloat64(t *testing.T) {
	call := use("conv3d_transpose", "Output", optest.Attrs{"strides": []int{2, 2, 2}}, filtered, volume, []int{6, 4, 3, 2, 2})
	optest.CheckAgainstFloat64(t, call, 1e-5)
}

func TestCompositesRefuseBadInput(t *testing.T) {
	singular := use("inverse", "Output", nil, onlyInput, []int{2, 2})
	clear(singular.In["Input"][0].Data)
	for message, call := range map[string]optest.Call{
		"want 5":               use("conv3d", "Output", nil, filtered, []int{1, 2, 3, 4}, []int{1, 2, 1, 1, 1}),
		"depth of 7":           use("conv3d", "Output", nil, filtered, volume, []int{1, 6, 9, 1, 1}),
		"do not fit":           use("conv3d", "Output", nil, filtered, volume, []int{1, 5, 2, 1, 1}),
		"along the depth":      use("conv3d", "Output", optest.Attrs{"strides": []int{0, 1, 1}}, filtered, volume, volume),
		"3 or 6 numbers":       use("conv3d", "Output", optest.Attrs{"paddings": []int{1}}, filtered, volume, volume),
		"has the depth 9":      use("conv3d_transpose", "Output", optest.Attrs{"output_size": []int{9, 20, 19}}, filtered, volume, []int{6, 1, 1, 1, 1}),
		"ksize must be 3":      use("pool3d", "Out", optest.Attrs{"ksize": []int{2, 2}}, onlyX, volume),
		"3 columns":            use("addmm", "Out", nil, termAndFactors, []int{2}, []int{2, 3}, []int{4, 2}),
		"needs two axes":       use("diagonal", "Out", optest.Attrs{"axis2": -5}, onlyInput, volume),
		"a vector or a matrix": use("diag_v2", "Out", nil, onlyX, volume),
		"clips of 3":           use("temporal_shift", "Out", optest.Attrs{"seg_num": 3}, onlyX, []int{4, 4, 1, 1}),
		"square":               use("inverse", "Output", nil, onlyInput, []int{2, 3}),
		"singular":             singular,
		"its last axis":        use("searchsorted", "Out", nil, searched, []int{2, 3}, []int{3, 3}),
		"index 8 is outside":   unpool(optest.Ints(1, 8)),
	} {
		_, err := call.Evaluate()
		assert.ErrorContains(t, err, message, call.Name)
	}
}
