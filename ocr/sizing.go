package ocr

import (
	"cmp"
	"image"
	"math"

	"github.com/tholepin/thole/internal/pipeline/recipe"
)

const (
	// stride is what the sides of a detector's input are multiples of.
	stride = 32
	// usualSide is the long side of the first look, where nothing else is asked for.
	usualSide = 960
	// ceilingSide is PaddleOCR's limit on the long side where the usual limit is on the short one.
	ceilingSide = 4000
	// longAspect is the elongation above which a picture is a strip or a scroll. Shrinking its long
	// side to the limit would leave nothing to read.
	longAspect = 4
	// longPixels bounds the detector's copy of such a picture.
	longPixels = ceilingSide * ceilingSide
	// leastBreadth is the least short side of its input. Detectors can lose most of a line with no
	// room above and below it.
	leastBreadth = 3 * stride
)

// sizing is the rule for the size of a detector's input.
type sizing struct {
	// A picture is first enlarged until its sides reach minShort and minLong, and then shrunk to maxLong.
	minShort, minLong, maxLong int
	// fixed, if set, is the size for any picture. If its width is 0, that follows from the aspect.
	fixed image.Point
	// adapts says that nobody has asked for a size, so other looks may follow the first.
	adapts bool
}

func newSizing(config *Config, resize recipe.DetResize) sizing {
	ceiling := min(cmp.Or(resize.MaxSide, ceilingSide), greatestSide)
	limit := min(cmp.Or(resize.Limit, usualSide), ceiling)
	switch {
	case config.MinSide > 0 || config.MaxSide > 0:
		return sizing{minShort: config.MinSide, maxLong: cmp.Or(config.MaxSide, max(ceiling, config.MinSide))}
	case resize.KeepRatio:
		return sizing{fixed: image.Pt(0, resize.Shape.Height), maxLong: ceiling}
	case resize.Shape != recipe.Size{}:
		return sizing{fixed: image.Pt(resize.Shape.Width, resize.Shape.Height), maxLong: ceiling}
	case resize.Type == recipe.LimitMin:
		return sizing{minShort: cmp.Or(resize.Limit, 736), maxLong: ceiling}
	case resize.Type == recipe.LimitExact:
		return sizing{minLong: limit, maxLong: limit}
	}
	return sizing{maxLong: limit, adapts: resize == recipe.DetResize{} && !config.FixedScale}
}

// of returns the size for a picture. Its arithmetic is PaddleOCR's, truncations included.
func (s sizing) of(picture image.Point) image.Point {
	width, height := float64(picture.X), float64(picture.Y)
	scale := func(ratio float64) { width, height = math.Trunc(width*ratio), math.Trunc(height*ratio) }
	long, short := max(width, height), min(width, height)
	switch {
	case s.fixed.X > 0:
		width, height = float64(s.fixed.X), float64(s.fixed.Y)
	case s.fixed.Y > 0:
		width, height = math.Ceil(width*float64(s.fixed.Y)/height/stride)*stride, float64(s.fixed.Y)
	case long > longAspect*short && long > float64(s.maxLong):
		// A narrower strip gets margins, and so costs as much.
		scale(min(1, float64(s.maxLong)/short, math.Sqrt(longPixels/(long*short)), longPixels/(long*leastBreadth)))
		return image.Pt(nearestStride(width), nearestStride(height))
	default:
		scale(max(1, float64(s.minShort)/short, float64(s.minLong)/long))
	}
	if long = max(width, height); long > float64(s.maxLong) {
		scale(float64(s.maxLong) / long)
	}
	return image.Pt(nearestStride(width), nearestStride(height))
}

// frame returns the frame for the first look at a picture. That fills it, except that a narrow strip keeps its
// aspect and lies between two margins.
func (s sizing) frame(picture image.Point) frame {
	size := s.of(picture)
	inner := size
	if aspect := elongation(picture); aspect > longAspect && min(size.X, size.Y) < leastBreadth && s.fixed == (image.Point{}) {
		breadth := func(length int) int { return max(1, min(int(math.Round(float64(length)/aspect)), leastBreadth)) }
		if picture.X > picture.Y {
			inner.Y, size.Y = breadth(size.X), leastBreadth
		} else {
			inner.X, size.X = breadth(size.Y), leastBreadth
		}
	}
	return frame{size: size, place: centred(inner, size), tiles: tilesOf(size)}
}

func nearestStride(side float64) int { return max(int(math.RoundToEven(side/stride)), 1) * stride }
