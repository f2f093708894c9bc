package ocr

import (
	"cmp"
	"context"
	"image"
	"slices"
	"strings"

	"github.com/tholepin/thole/internal/base/stopwatch"
	"github.com/tholepin/thole/internal/picture/raster"
	"github.com/tholepin/thole/internal/pipeline/recipe"
)

// The inputs of the two kinds of classifier. That of PaddleOCR 2 is often declared otherwise.
var (
	paddedSize    = recipe.Size{Width: 192, Height: 48}
	stretchedSize = recipe.Size{Width: 160, Height: 80}
)

// orienter tells which lines seem to be upside down.
type orienter struct {
	*network
	size recipe.Size
	// padded says that a line keeps its aspect, as for PaddleOCR 2's classifier. PaddleOCR 3's has it stretched.
	padded bool
	// A line seems so if class upsideDown scores above sure.
	upsideDown int
	sure       float32
}

func newOrienter(ctx context.Context, n *network) (*orienter, error) {
	o := &orienter{network: n, size: stretchedSize, upsideDown: 1, sure: 0.5}
	switch steps := n.Recipe.Steps; {
	case len(steps) > 0:
		resize, ok := steps[0].(recipe.Resize)
		if !ok || len(steps) > 1 || resize.Rule != recipe.Stretch {
			return nil, n.unsuitable("is not one for lines of text: %s does not just stretch a picture to one size", n.Config)
		}
		o.size, n.filter = resize.Size, resize.Filter
	case n.declared != image.Pt(stretchedSize.Width, stretchedSize.Height) || n.Recipe.LineSize != recipe.Size{}:
		o.size, o.padded, o.sure = cmp.Or(n.Recipe.LineSize, paddedSize), true, 0.9
	}
	if o.size.Height > greatestLineHeight || o.size.Width > widestCanvas {
		return nil, n.unsuitable("takes pictures of %v, which is too large for a line of text", o.size)
	}
	if o.padded {
		n.normalizeBy(recipe.Centred(), recipe.BGR)
	} else {
		n.normalizeBy(recipe.ImageNet(), recipe.RGB)
	}
	if labels := n.Recipe.Labels; len(labels) > 0 {
		o.upsideDown = slices.IndexFunc(labels, func(label string) bool { return strings.Contains(label, "180") })
		if len(labels) != 2 || o.upsideDown < 0 {
			return nil, n.unsuitable("has %d classes, from %q, and not those of 0 and 180 degrees", len(labels), labels[0])
		}
	}
	_, err := o.reversed(ctx, new(workspace), raster.New(1, 1))
	return o, err
}

// reversed reports whether a crop seems to be upside down.
func (o *orienter) reversed(ctx context.Context, w *workspace, crop *raster.RGB) (bool, error) {
	defer stopwatch.From(ctx).Start(stopwatch.Orient).Stop()
	size := image.Pt(o.size.Width, o.size.Height)
	if o.padded {
		size.X = lineWidth(crop, size.Y, size.X)
	}
	shape, scores, err := o.run(ctx, w, crop, size, o.size.Width, 1, 2)
	if err == nil && len(scores) != 2 {
		err = o.wrongOutput(shape)
	}
	return err == nil && scores[o.upsideDown] > o.sure, err
}
