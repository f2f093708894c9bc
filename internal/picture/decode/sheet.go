package decode

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"iter"

	"github.com/tholepin/thole/internal/picture/raster"
)

// A Sheet is a page whose header has been read. Those of one file may be decoded at the same time, each once.
type Sheet struct {
	page
	place string
}

// Sheets yields the pages that [Pages] visits, undecoded, up to the first error.
func Sheets(data []byte, maxPixels int) iter.Seq2[Sheet, error] {
	return func(yield func(Sheet, error) bool) {
		format, ok := find(data)
		if !ok {
			yield(Sheet{}, fmt.Errorf("%w: the file is %s", ErrFormat, describe(data)))
		}
		for number, rest := 0, data; ok; format, ok = find(rest) {
			for p, err := range format.pages(rest) {
				if err == nil {
					err = p.check(maxPixels)
				}
				if err != nil {
					yield(Sheet{}, classify(format.place(number), err))
					return
				}
				if !yield(Sheet{p, format.place(number)}, nil) {
					return
				}
				number++
			}
			rest = format.rest(rest)
		}
	}
}

// Decode returns the upright picture, as [Pages] does.
func (s Sheet) Decode(ctx context.Context) (*raster.RGB, error) {
	picture, err := s.readPooled(ctx)
	if err != nil {
		return nil, s.failure(ctx, err)
	}
	return picture, nil
}

func (s Sheet) failure(ctx context.Context, err error) error {
	return cmp.Or(ctx.Err(), classify(s.place, err))
}

// Size is that of the picture as it is stored.
func (s Sheet) Size() image.Point { return image.Pt(s.width, s.height) }

// Animated reports whether there are more frames than the one that is read.
func (s Sheet) Animated() bool { return s.animated }

// DPI is the stored picture's resolution across and down, or zeros if the file gives none.
func (s Sheet) DPI() [2]float64 { return s.dpi }

// Orientation sets the stored picture upright.
func (s Sheet) Orientation() raster.Orientation {
	if turn := raster.Orientation(s.orientation); turn > raster.Upright && turn <= raster.Anticlockwise {
		return turn
	}
	return raster.Upright
}

// Coding is a kind of compression.
type Coding int

// The codings of a [Stream].
const (
	CodingNone Coding = iota // there is no stream
	CodingJPEG               // a whole JPEG file; four components are inks, inverted
	CodingPNG                // zlib, of rows with PNG's filters
)

// A Stream is the compressed pixels of a stored, opaque picture, which another container can hold as they are.
type Stream struct {
	Coding Coding
	// Data is in parts, which follow one another.
	Data              [][]byte
	Components, Depth int
	// Transformed says that a JPEG's colours are YCbCr.
	Transformed bool
	// Palette has the red, green and blue of each index, if the samples are indices.
	Palette []byte
}

// Stream returns the sheet's own, or one of [CodingNone].
func (s Sheet) Stream() Stream {
	if s.stream == nil {
		return Stream{}
	}
	return s.stream()
}
