package recipe

import (
	"fmt"
	"math"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/picture/raster"
)

// MaxSide bounds every side that a config gives.
const MaxSide = 1 << 15

// Size is a picture's, in pixels.
type Size struct{ Width, Height int }

func (s Size) String() string { return fmt.Sprintf("%dx%d", s.Width, s.Height) }

func (s Size) long() float64  { return float64(max(s.Width, s.Height)) }
func (s Size) short() float64 { return float64(min(s.Width, s.Height)) }

// scaled rounds as Python does. It keeps at least one pixel, and stays far from overflow.
func (s Size) scaled(ratio float64) Size {
	side := func(n int) int { return int(max(1, min(math.RoundToEven(float64(n)*ratio), 1<<30))) }
	return Size{side(s.Width), side(s.Height)}
}

func (s Size) roundedUp(multiple int) Size {
	if multiple > 1 {
		return Size{memory.RoundUp(s.Width, multiple), memory.RoundUp(s.Height, multiple)}
	}
	return s
}

// Step is a [Resize], a [Crop] or a [Pad].
type Step interface {
	// Result returns the size that the step gives to a picture of a size.
	Result(Size) Size
}

// Rule is how a [Resize] finds its size.
type Rule int

// All but Stretch keep the aspect.
const (
	// Stretch gives Size.
	Stretch Rule = iota
	// Fit gives the largest picture within Size.
	Fit
	// Sides gives the largest picture whose short side is within Short and whose long side is within
	// Long. Either may be 0, for no bound.
	Sides
	// Limit brings the long side into the range from Short to Long, if it is not there. Either may be 0.
	Limit
)

// Resize resamples the picture.
type Resize struct {
	Rule        Rule
	Size        Size
	Short, Long int
	// Multiple, unless 0, is what the rule's sides are then rounded up to a multiple of.
	Multiple int
	Filter   raster.Filter
	// ByRatio places the samples by the Ratio, and not by the rounded sides.
	ByRatio bool
}

// eitherWay is the Resize that fits a picture within a size, or that size turned on its side.
func eitherWay(size Size) Resize {
	return Resize{Rule: Sides, Short: int(size.short()), Long: int(size.long())}
}

// Ratio returns the factor by which a rule that keeps the aspect enlarges a picture.
func (r Resize) Ratio(from Size) float64 {
	switch r.Rule {
	case Fit:
		return min(float64(r.Size.Width)/float64(from.Width), float64(r.Size.Height)/float64(from.Height))
	case Sides:
		ratio := float64(r.Short) / from.short()
		if r.Short == 0 || r.Long > 0 && math.RoundToEven(ratio*from.long()) > float64(r.Long) {
			return float64(r.Long) / from.long()
		}
		return ratio
	}
	long := max(from.long(), float64(r.Short))
	if r.Long > 0 {
		long = min(long, float64(r.Long))
	}
	return long / from.long()
}

func (r Resize) Result(from Size) Size {
	if r.Rule == Stretch {
		return r.Size.roundedUp(r.Multiple)
	}
	return from.scaled(r.Ratio(from)).roundedUp(r.Multiple)
}

// Crop keeps the middle of the picture.
type Crop struct{ Size Size }

func (c Crop) Result(Size) Size { return c.Size }

// Pad extends the picture to the right and below, as far as Size, Aspect and Multiple each require.
type Pad struct {
	Size Size
	// Aspect, unless 0, is width over height.
	Aspect   float64
	Multiple int
	// Centred pads all four sides, with the odd pixel to the right or below.
	Centred bool
	// Fill is in the input's order of channels: bytes, or if Normalized the values of the input.
	Fill       [3]float64
	Normalized bool
}

func (p Pad) Result(from Size) Size {
	to := p.Size
	if p.Aspect > 0 {
		if width, height := float64(from.Width), float64(from.Height); width/height > p.Aspect {
			to.Height = int(min(width/p.Aspect, 1<<30))
		} else if width/height < p.Aspect {
			to.Width = int(min(height*p.Aspect, 1<<30))
		}
	}
	return Size{max(from.Width, to.Width), max(from.Height, to.Height)}.roundedUp(p.Multiple)
}

// openCVFilters has OpenCV's numbers, and the names that the toolkits give them.
var openCVFilters = map[string]raster.Filter{
	"0": raster.Nearest, "nearest": raster.Nearest,
	"1": raster.Linear, "linear": raster.Linear, "bilinear": raster.Linear,
	"2": raster.Cubic, "cubic": raster.Cubic, "bicubic": raster.Cubic,
	"3": raster.Area, "area": raster.Area,
	"4": raster.Lanczos, "lanczos": raster.Lanczos, "lanczos4": raster.Lanczos,
}

var pillowFilters = map[string]raster.Filter{
	"0": raster.PillowNearest, "nearest": raster.PillowNearest,
	"1": raster.PillowLanczos, "lanczos": raster.PillowLanczos, "lanczos4": raster.PillowLanczos,
	"2": raster.PillowLinear, "bilinear": raster.PillowLinear,
	"3": raster.PillowCubic, "bicubic": raster.PillowCubic,
	"4": raster.PillowBox, "box": raster.PillowBox,
	"5": raster.PillowHamming, "hamming": raster.PillowHamming,
}
