// Package decode decodes JPEG, PNG, WebP, BMP, TIFF, GIF and PNM files, told apart by their content,
// into upright pictures. It does not consult the formats registered with package image.
package decode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"math"

	"github.com/tholepin/thole/internal/base/blame"
	"github.com/tholepin/thole/internal/base/workers"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/picture/decode/jpeg"
	"github.com/tholepin/thole/internal/picture/decode/tiff"
	"github.com/tholepin/thole/internal/picture/raster"
)

// MaxPixels is the default limit on a page's size. It admits a 200-megapixel photo.
const MaxPixels = 250_000_000

// Every error that [Pages] finds in a file wraps one of these.
var (
	// ErrFormat is another kind of file. The first kilobyte is enough to tell.
	ErrFormat = blame.Input(errors.New("unknown image format"))
	// ErrUnsupported is a variety of a known format that cannot be read.
	ErrUnsupported = blame.Input(errors.New("unsupported image"))
	// ErrDamaged is a file of a known format that is malformed or cut short.
	ErrDamaged = blame.Input(errors.New("damaged image"))
	// ErrTooLarge is a page with more pixels than the limit.
	ErrTooLarge = blame.Input(errors.New("image too large"))
)

// ErrSkipPages is what a visitor returns to leave the other pages undecoded. Pages then returns nil.
var ErrSkipPages = errors.New("skip the other pages")

// A page is what a header says of a picture, and the means to decode it.
type page struct {
	width, height int
	orientation   int // as in EXIF; anything but 2 to 8 is upright
	animated      bool
	// capacity is the most pixels that the file's bytes could encode.
	capacity int64
	decode   func(context.Context) (image.Image, error)
	dpi      [2]float64 // across and down as stored, or zeros
	// stream, if set, returns the compressed pixels.
	stream func() Stream
}

// Pages calls visit with each page of a TIFF, or each of the files that stand end to end in data, counted from
// 0; of an animation, the first frame. A page is decoded once the one before has been visited, and belongs
// to the caller. One of more than maxPixels pixels is refused from its header; 0 means [MaxPixels]. Pages stops
// at the first error, its own or visit's. A file with no page is an error.
//
// It holds one of the pool's tokens while it decodes a page, and none during visit. When ctx ends it stops
// within a row or a few kilobytes, with the error of ctx. Only a BMP or a lossy WebP is finished first.
func Pages(ctx context.Context, data []byte, maxPixels int, visit func(int, *raster.RGB) error) error {
	return visitPages(ctx, data, maxPixels, page.readPooled, visit)
}

// PagesUnpooled is [Pages] without a token. It is for a caller that has no context with which to give up
// waiting, and that may hold a token already, as the methods of an image do while a pipeline reads it.
func PagesUnpooled(data []byte, maxPixels int, visit func(int, *raster.RGB) error) error {
	read := func(p page, ctx context.Context) (*raster.RGB, error) { return p.read(ctx, nil) }
	return visitPages(context.Background(), data, maxPixels, read, visit)
}

func visitPages(ctx context.Context, data []byte, maxPixels int,
	read func(page, context.Context) (*raster.RGB, error), visit func(int, *raster.RGB) error,
) error {
	number := 0
	for sheet, err := range Sheets(data, maxPixels) {
		if err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		picture, err := read(sheet.page, ctx)
		if err != nil {
			return sheet.failure(ctx, err)
		}
		if err := visit(number, picture); errors.Is(err, ErrSkipPages) {
			return nil
		} else if err != nil {
			return err
		}
		number++
	}
	return nil
}

// check refuses a page for what its header says.
func (p page) check(maxPixels int) error {
	const widestPixel = 8 // bytes, which must be addressable for every pixel
	if maxPixels <= 0 {
		maxPixels = MaxPixels
	}
	limit := min(maxPixels, math.MaxInt/widestPixel)
	switch {
	case p.width <= 0 || p.height <= 0:
		return fmt.Errorf("its size is %dx%d", p.width, p.height)
	case p.width > limit/p.height:
		return fmt.Errorf("%w: %dx%d is over the limit of %d pixels", ErrTooLarge, p.width, p.height, limit)
	case int64(p.width*p.height) > p.capacity:
		return fmt.Errorf("the file is too short to hold %dx%d pixels", p.width, p.height)
	}
	return nil
}

func (p page) readPooled(ctx context.Context) (picture *raster.RGB, err error) {
	err = raster.Do(ctx, 1, func(c *compute.Context) error {
		picture, err = p.read(workers.Polling(ctx), c)
		return err
	})
	return picture, err
}

func (p page) read(ctx context.Context, c *compute.Context) (*raster.RGB, error) {
	decoded, err := contain(func() (image.Image, error) { return p.decode(ctx) })
	if err != nil {
		return nil, err
	}
	stored, err := raster.Convert(c, new(raster.RGB), decoded)
	turn := raster.Orientation(p.orientation)
	if err != nil || turn <= raster.Upright || turn > raster.Anticlockwise {
		return stored, err
	}
	upright := new(raster.RGB)
	raster.Turn(c, upright, stored, turn)
	return upright, nil
}

// contain turns a decoder's panic into an error.
func contain[T any](decode func() (T, error)) (result T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the decoder failed: %v", cause)
		}
	}()
	return decode()
}

// classify gives a decoder's error its sentinel.
func classify(place string, err error) error {
	var variety tiff.UnsupportedError
	var coding jpeg.UnsupportedError
	switch {
	case errors.Is(err, ErrTooLarge), errors.Is(err, ErrUnsupported):
		return err
	case errors.As(err, &variety):
		return unsupported(fmt.Sprintf("%s with %s", place, string(variety)))
	case errors.As(err, &coding):
		return unsupported(coding.Error())
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%w: %s: the file is cut short", ErrDamaged, place)
	}
	return fmt.Errorf("%w: %s: %w", ErrDamaged, place, err)
}

func unsupported(what string) error { return fmt.Errorf("%w: %s", ErrUnsupported, what) }
