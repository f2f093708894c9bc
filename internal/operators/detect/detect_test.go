package detect_test

import (
	"context"
	"maps"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	_ "github.com/tholepin/thole/internal/operators/detect"
	"github.com/tholepin/thole/internal/testing/optest"
	"github.com/tholepin/thole/tensor"
)

// boxes returns boxes that start in a square of the given side, and are up to a quarter as large.
func boxes(side float32, shape ...int) *op.Tensor {
	t := optest.Random(append(shape, 4)...)
	for i, box := range op.Data[[4]float32](t) {
		x, y := (box[0]+1)*side/2, (box[1]+1)*side/2
		op.Data[[4]float32](t)[i] = [4]float32{x, y, x + (box[2]+1)*side/8, y + (box[3]+1)*side/8}
	}
	return t
}

func with(defaults, changes optest.Attrs) optest.Attrs {
	maps.Copy(defaults, changes)
	return defaults
}

func priors(name string, features *op.Tensor, changes optest.Attrs) optest.Call {
	attrs := optest.Attrs{
		"min_sizes": []int{8}, "variances": []int{1, 1, 2, 2},
		"fixed_sizes": []int{8}, "fixed_ratios": []int{1}, "densities": []int{2},
	}
	return optest.Call{Name: name, In: optest.In{"Input": {features}, "Image": {optest.Random(1, 1, 9, 9)}}, Attrs: with(attrs, changes), Out: []string{"Boxes", "Variances"}}
}

func decode(prior, target *op.Tensor, changes optest.Attrs) optest.Call {
	attrs := with(optest.Attrs{"code_type": "decode_center_size"}, changes)
	return optest.Call{Name: "box_coder", In: optest.In{"PriorBox": {prior}, "TargetBox": {target}}, Attrs: attrs, Out: []string{"OutputBox"}}
}

func yolo(head *op.Tensor, changes optest.Attrs) optest.Call {
	sizes := optest.Ints(480, 640, 300, 200)
	sizes.Shape = tensor.Shape{2, 2}
	attrs := with(optest.Attrs{"anchors": []int{10, 13, 33, 23}, "class_num": 20, "conf_thresh": 0.5}, changes)
	return optest.Call{Name: "yolo_box", In: optest.In{"X": {head}, "ImgSize": {sizes}}, Attrs: attrs, Out: []string{"Boxes", "Scores"}}
}

func pool(x, rois *op.Tensor, counts ...int) optest.Call {
	call := optest.Call{Name: "roi_align", In: optest.In{"X": {x}, "ROIs": {rois}}, Attrs: optest.Attrs{"pooled_height": 3, "pooled_width": 4}}
	if counts != nil {
		call.In["RoisNum"] = []*op.Tensor{optest.Ints(counts...)}
	}
	return call
}

func suppress(name string, found, scores *op.Tensor, changes optest.Attrs) optest.Call {
	attrs := with(optest.Attrs{"score_threshold": 0.1, "nms_top_k": 200, "keep_top_k": 150}, changes)
	return optest.Call{Name: name, In: optest.In{"BBoxes": {found}, "Scores": {scores}}, Attrs: attrs, Out: []string{"Out", "Index"}}
}

func TestContract(t *testing.T) {
	for _, call := range []optest.Call{
		priors("prior_box", optest.Random(1, 1, 5, 6), nil),
		decode(boxes(1, 700), optest.Random(2, 700, 4), nil),
		yolo(optest.Random(2, 50, 13, 11), nil),
		pool(optest.Random(2, 19, 20, 30), boxes(30, 40), 15, 25),
	} {
		t.Run(call.Name, func(t *testing.T) { optest.CheckContract(t, call) })
	}
}

func TestROIAlignKernelsAgreeWithLoops(t *testing.T) {
	optest.CheckAgainstFloat64(t, pool(optest.Random(2, 37, 40, 50), boxes(64, 30), 10, 20), 1e-5)
}

func evaluate(t *testing.T, c *compute.Context, call optest.Call) ([]*op.Tensor, error) {
	node, in, err := call.Attach()
	require.NoError(t, err)
	out := optest.Headers(node)
	return out, node.Evaluate(c, in, out)
}

func TestSuppressionOnThreads(t *testing.T) {
	for _, name := range []string{"multiclass_nms3", "matrix_nms"} {
		call := suppress(name, boxes(1, 2, 900), optest.Random(2, 12, 900), nil)
		want, err := call.Evaluate()
		require.NoError(t, err)
		require.Equal(t, tensor.Shape{300, 6}, want[0].Shape)

		ctx, cancel := context.WithCancel(t.Context())
		c, err := compute.Borrow(ctx, kernel.Usable()[0], 0)
		require.NoError(t, err)
		c.Guard()
		got, err := evaluate(t, c, call)
		assert.NoError(t, err)
		assert.Equal(t, want, got, name)
		cancel()
		_, err = evaluate(t, c, call)
		assert.ErrorIs(t, err, context.Canceled)
		c.Return()
	}
}

func TestSuppressionOfNothing(t *testing.T) {
	for _, name := range []string{"multiclass_nms3", "matrix_nms"} {
		for _, call := range []optest.Call{
			suppress(name, boxes(1, 0, 5), optest.Random(0, 2, 5), nil),
			suppress(name, boxes(1, 2, 0), optest.Random(2, 2, 0), nil),
			suppress(name, boxes(1, 2, 5), optest.Random(2, 0, 5), nil),
			suppress(name, boxes(1, 2, 5), optest.Random(2, 3, 5), optest.Attrs{"nms_top_k": 0}),
			suppress(name, boxes(1, 2, 5), optest.Random(2, 3, 5), optest.Attrs{"keep_top_k": 0}),
		} {
			assert.Equal(t, tensor.Shape{0, 6}, call.Result(t).Shape)
		}
	}
}

func TestErrors(t *testing.T) {
	x, head := optest.Random(2, 1, 4, 4), optest.Random(2, 50, 2, 2)
	reaching := func(end float64) *op.Tensor {
		box := boxes(1, 1)
		box.Store(2, op.FloatNumber(end))
		return box
	}
	for message, call := range map[string]optest.Call{
		"both [N,C,H,W]":               priors("prior_box", optest.Random(4, 4), nil),
		"2 max_sizes for 1 min_sizes":  priors("prior_box", x, optest.Attrs{"max_sizes": []int{9, 10}}),
		"aspect_ratios holds 0":        priors("prior_box", x, optest.Attrs{"aspect_ratios": []int{0}}),
		"give no boxes":                priors("prior_box", x, optest.Attrs{"min_sizes": []int{}}),
		"variances has 1 values":       priors("prior_box", x, optest.Attrs{"variances": []int{1}}),
		"densities holds 100000":       priors("density_prior_box", x, optest.Attrs{"densities": []int{100000}}),
		"2 densities for 1":            priors("density_prior_box", x, optest.Attrs{"densities": []int{1, 2}}),
		"size 2, but there are 3":      decode(boxes(1, 3), optest.Random(3, 2, 4), nil),
		"TargetBox is [3,4]":           decode(boxes(1, 3), optest.Random(3, 4), nil),
		`code_type is "corner"`:        decode(boxes(1, 3), optest.Random(1, 3, 4), optest.Attrs{"code_type": "corner"}),
		"axis is 2":                    decode(boxes(1, 3), optest.Random(1, 3, 4), optest.Attrs{"axis": 2}),
		"need X to be [N,52,H,W]":      yolo(head, optest.Attrs{"iou_aware": true}),
		"anchors has 3 values":         yolo(head, optest.Attrs{"anchors": []int{1, 2, 3}}),
		"ImgSize is [2,2], want [1,2]": yolo(optest.Random(1, 50, 2, 2), nil),
		"need a LoD or RoisNum":        pool(x, boxes(4, 3)),
		"belong to 1 images":           pool(x, boxes(4, 3), 3),
		"adds up to 2":                 pool(x, boxes(4, 3), 1, 1),
		"gives image 0 -1 boxes":       pool(x, boxes(4, 3), -1, 4),
		"cannot be sampled":            pool(optest.Random(1, 1, 0, 4), boxes(4, 1), 1),
		"is not finite":                pool(x, reaching(math.NaN()), 1, 0),
		"too large to sample":          pool(x, reaching(1e30), 1, 0),
		"BBoxes is [1,5,8]":            suppress("multiclass_nms2", optest.Random(1, 5, 8), optest.Random(1, 2, 5), nil),
		"Scores is [1,2,4]":            suppress("multiclass_nms3", boxes(1, 1, 5), optest.Random(1, 2, 4), nil),
		"Scores is [5,2]":              suppress("matrix_nms", boxes(1, 5, 2), optest.Random(5, 2), nil),
		"to tell their images":         suppress("multiclass_nms3", boxes(1, 5, 2), optest.Random(5, 2), nil),
		"mix float32 and float64":      suppress("matrix_nms", boxes(1, 1, 5), optest.Zeros(tensor.Float64, 1, 2, 5), nil),
		"score_threshold is missing":   {Name: "multiclass_nms", In: optest.In{"BBoxes": {x}, "Scores": {x}}},
		"Boxes is [4], want rank 2":    {Name: "nms", In: optest.In{"Boxes": {optest.Random(4)}}, Out: []string{"KeepBoxesIdxs"}},
	} {
		_, err := call.Evaluate()
		assert.ErrorContains(t, err, message)
	}
}
