package detect

import (
	"math"
	"slices"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// mostPriors bounds the boxes of one cell, which a few small attributes could make very many.
const mostPriors = 1 << 10

// prior is one of the boxes that every cell of a feature map has, in pixels of the image.
type prior struct {
	width, height float32
	// A prior with a density is centred in one part of a density x density division of the cell.
	density, row, column int
}

// priorBox lays the same priors over each cell of a feature map, as fractions of the image.
type priorBox struct {
	priors       []prior
	variances    []float64
	stepW, stepH float64 // 0 to divide the image evenly
	offset       float64
	clip         bool
	flat         bool // the outputs are [boxes, 4] and not [H, W, priors, 4]
}

var _ op.ShapeReader = (*priorBox)(nil)

func attachPriors(a *op.Attacher, priors []prior) *priorBox {
	a.Input("Input")
	a.Input("Image")
	a.Output("Boxes")
	a.OptionalOutput("Variances")
	p := &priorBox{
		priors: priors, variances: a.Floats("variances"), clip: a.Bool("clip", true),
		stepW: a.Float("step_w", 0), stepH: a.Float("step_h", 0), offset: a.Float("offset", 0.5),
	}
	switch {
	case len(priors) == 0:
		a.Failf("the sizes and ratios give no boxes")
	case len(p.variances) != 4:
		a.Failf("variances has %d values, want 4", len(p.variances))
	case p.stepW < 0 || p.stepH < 0:
		a.Failf("step_w and step_h must not be negative")
	}
	return p
}

func positives(a *op.Attacher, name string) []float32 {
	var values []float32
	for _, value := range a.Floats(name) {
		if !(value > 0) {
			a.Failf("%s holds %v, want positive numbers", name, value)
		}
		values = append(values, float32(value))
	}
	return values
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }

// priorOf returns the box with the area of a square of the given size.
func priorOf(size, aspectRatio float32) prior {
	return prior{width: size * sqrt(aspectRatio), height: size / sqrt(aspectRatio)}
}

func attachPriorBox(a *op.Attacher) op.Operator {
	minSizes, maxSizes, given := positives(a, "min_sizes"), positives(a, "max_sizes"), positives(a, "aspect_ratios")
	if len(maxSizes) > 0 && len(maxSizes) != len(minSizes) {
		a.Failf("there are %d max_sizes for %d min_sizes", len(maxSizes), len(minSizes))
		return nil
	}
	if 2*(len(given)+1) > mostPriors/max(len(minSizes), 1) {
		a.Failf("the sizes and ratios give more than %d boxes a cell", mostPriors)
		return nil
	}
	ratios := distinctRatios(given, a.Bool("flip", true))
	largeSquareAt := len(ratios)
	if a.Bool("min_max_aspect_ratios_order", false) {
		largeSquareAt = 1
	}
	var priors []prior
	for i, size := range minSizes {
		first := len(priors)
		for _, ratio := range ratios {
			priors = append(priors, priorOf(size, ratio))
		}
		if len(maxSizes) > 0 {
			priors = slices.Insert(priors, first+largeSquareAt, priorOf(sqrt(size*maxSizes[i]), 1))
		}
	}
	return attachPriors(a, priors)
}

// distinctRatios returns 1, and then each new ratio, followed with flip by its reciprocal.
func distinctRatios(given []float32, flip bool) []float32 {
	ratios := []float32{1}
	for _, ratio := range given {
		if slices.ContainsFunc(ratios, func(known float32) bool { return math.Abs(float64(ratio-known)) < 1e-6 }) {
			continue
		}
		ratios = append(ratios, ratio)
		if flip {
			ratios = append(ratios, 1/ratio)
		}
	}
	return ratios
}

func attachDensityPriorBox(a *op.Attacher) op.Operator {
	sizes, ratios, densities := positives(a, "fixed_sizes"), positives(a, "fixed_ratios"), a.Ints("densities")
	if len(densities) != len(sizes) {
		a.Failf("there are %d densities for %d fixed_sizes", len(densities), len(sizes))
		return nil
	}
	var priors []prior
	for i, density := range densities {
		for _, ratio := range ratios {
			if density <= 0 || density > (mostPriors-len(priors))/density {
				a.Failf("densities holds %d, want positive numbers that give at most %d boxes a cell", density, mostPriors)
				return nil
			}
			part := priorOf(sizes[i], ratio)
			for place := range density * density {
				part.density, part.row, part.column = density, place/density, place%density
				priors = append(priors, part)
			}
		}
	}
	p := attachPriors(a, priors)
	p.flat = a.Bool("flatten_to_2d", false)
	return p
}

func (*priorBox) ReadsOnlyShape(input int) bool { return true }

func (p *priorBox) Infer(in, out []*op.Tensor) error {
	features, image := in[0], in[1]
	if features.Rank() != 4 || image.Rank() != 4 || image.Shape[2] == 0 || image.Shape[3] == 0 {
		return op.ShapeErrorf("want a feature map and an image, both [N,C,H,W]")
	}
	out[0].Set(features.DType, features.Shape[2], features.Shape[3], len(p.priors), 4)
	if _, err := out[0].ByteLen(); err != nil {
		return err
	}
	if p.flat {
		out[0].Set(features.DType, out[0].Len()/4, 4)
	}
	if out[1] != nil {
		out[1].SetLike(out[0])
	}
	return nil
}

func (p *priorBox) Run(c *compute.Context, in, out []*op.Tensor) error {
	if in[0].DType == tensor.Float32 {
		layPriors[float32](c, p, in, out)
	} else {
		layPriors[float64](c, p, in, out)
	}
	return nil
}

func layPriors[T op.Float](c *compute.Context, p *priorBox, in, out []*op.Tensor) {
	rows, columns := in[0].Shape[2], in[0].Shape[3]
	height, width := T(in[1].Shape[2]), T(in[1].Shape[3])
	stepW, stepH := T(p.stepW), T(p.stepH)
	if stepW == 0 || stepH == 0 {
		stepW, stepH = width/T(columns), height/T(rows)
	}
	cellSize := int((stepW + stepH) / 2)
	boxes := op.Data[[4]T](out[0])
	for cell := range rows * columns {
		x, y := product(T(cell%columns)+T(p.offset), stepW), product(T(cell/columns)+T(p.offset), stepH)
		for i, prior := range p.priors {
			c.PollAt(cell*len(p.priors) + i)
			box := &boxes[cell*len(p.priors)+i]
			box[0], box[2] = priorSpan(x, T(prior.width), width, cellSize, prior.density, prior.column)
			box[1], box[3] = priorSpan(y, T(prior.height), height, cellSize, prior.density, prior.row)
		}
	}
	if p.clip {
		coordinates := op.Data[T](out[0])
		for i, value := range coordinates {
			coordinates[i] = min(max(value, 0), 1)
		}
	}
	if out[1] != nil {
		variances := op.Data[[4]T](out[1])
		for i := range variances {
			variances[i] = fourOf[T](p.variances)
		}
	}
}

// priorSpan returns a prior's ends along one axis. One with a density never reaches out of the
// image, whatever clip says.
func priorSpan[T op.Float](centre, side, imageSide T, cellSize, density, part int) (low, high T) {
	if density == 0 {
		return (centre - side/2) / imageSide, (centre + side/2) / imageSide
	}
	partSize := cellSize / density
	centre += T(partSize-cellSize)/2 + T(part*partSize)
	return max((centre-side/2)/imageSide, 0), min((centre+side/2)/imageSide, 1)
}

func fourOf[T op.Float](values []float64) [4]T {
	return [4]T{T(values[0]), T(values[1]), T(values[2]), T(values[3])}
}
