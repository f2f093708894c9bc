package detect

import (
	"cmp"
	"math"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// boxCoder turns boxes into offsets from priors, or offsets back into boxes.
type boxCoder struct {
	decode bool
	// axis is 0 if the priors run along the output's second axis, and 1 if along its first.
	axis     int
	extra    float64
	variance []float64 // for all priors, unless an input has one for each
}

func attachBoxCoder(a *op.Attacher) op.Operator {
	a.Input("PriorBox")
	a.OptionalInput("PriorBoxVar")
	a.Input("TargetBox")
	a.Output("OutputBox")
	b := &boxCoder{
		decode: a.Choice("code_type", "encode_center_size", "decode_center_size") == "decode_center_size",
		extra:  sideExtra(a.Bool("box_normalized", true)), variance: a.Floats("variance"),
	}
	if b.decode {
		b.axis = a.Int("axis", 0)
	}
	switch {
	case b.axis != 0 && b.axis != 1:
		a.Failf("axis is %d, want 0 or 1", b.axis)
	case len(b.variance) == 0:
		b.variance = []float64{1, 1, 1, 1}
	case len(b.variance) != 4:
		a.Failf("variance has %d values, want 4", len(b.variance))
	case a.HasInput("PriorBoxVar"):
		a.Failf("variance and PriorBoxVar exclude each other")
	}
	return b
}

func (b *boxCoder) Infer(in, out []*op.Tensor) error {
	priors, variances, targets := in[0], in[1], in[2]
	rank := 2
	if b.decode {
		rank = 3
	}
	if err := cmp.Or(op.SameType(in...), checkBoxes("PriorBox", priors, 2), checkBoxes("TargetBox", targets, rank)); err != nil {
		return err
	}
	switch {
	case variances != nil && !variances.Shape.Equal(priors.Shape):
		return op.ShapeErrorf("PriorBoxVar is %v, want the shape of PriorBox", variances.Shape)
	case !b.decode:
		out[0].Set(priors.DType, targets.Shape[0], priors.Shape[0], 4)
	case targets.Shape[1-b.axis] != priors.Shape[0]:
		return op.ShapeErrorf("axis %d of TargetBox has size %d, but there are %d priors", 1-b.axis, targets.Shape[1-b.axis], priors.Shape[0])
	default:
		out[0].Set(priors.DType, targets.Shape...)
	}
	out[0].LoD = targets.LoD
	if b.axis == 1 {
		out[0].LoD = priors.LoD
	}
	return nil
}

type coding struct {
	*boxCoder
	priors, variances, targets, out *op.Tensor
}

func (b *boxCoder) Run(c *compute.Context, in, out []*op.Tensor) error {
	code := codeBoxes[float32]
	if in[0].DType == tensor.Float64 {
		code = codeBoxes[float64]
	}
	compute.Parallel(c, out[0].Len()/4, 3*costExp, coding{b, in[0], in[1], in[2], out[0]}, code)
	return nil
}

func codeBoxes[T op.Float](_ *compute.Context, job *coding, lo, hi int) {
	priors, targets, out := op.Data[[4]T](job.priors), op.Data[[4]T](job.targets), op.Data[[4]T](job.out)
	var variances [][4]T
	if job.variances != nil {
		variances = op.Data[[4]T](job.variances)
	}
	variance, extra, columns := fourOf[T](job.variance), T(job.extra), job.out.Shape[1]
	for i := lo; i < hi; i++ {
		row, which := i/columns, i%columns
		if job.axis == 1 {
			which = row
		}
		if variances != nil {
			variance = variances[which]
		}
		for x := range 2 {
			side := priors[which][x+2] - priors[which][x] + extra
			centre := priors[which][x] + side/2
			if job.decode {
				centre += product(variance[x]*targets[i][x], side)
				side *= exp(variance[x+2] * targets[i][x+2])
				out[i][x], out[i][x+2] = centre-side/2, centre+side/2-extra
				continue
			}
			low, high := targets[row][x], targets[row][x+2]
			out[i][x] = ((high+low)/2 - centre) / side / variance[x]
			out[i][x+2] = T(math.Log(math.Abs(float64((high-low+extra)/side)))) / variance[x+2]
		}
	}
}
