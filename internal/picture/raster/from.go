package raster

import (
	"errors"
	"fmt"
	"image"
	"math"
	"reflect"

	"github.com/tholepin/thole/internal/kernel/compute"
)

// ErrMalformed marks an image that has no pixels, or whose fields contradict one another.
var ErrMalformed = errors.New("malformed image")

// Within these limits, positions fit the kernels' 32 bits and lengths fit an int.
const (
	maxSide   = 1 << 25
	maxPixels = min(1<<32, math.MaxInt/8)
)

// From is Convert into new memory, on the calling goroutine.
func From(img image.Image) (*RGB, error) { return Convert(nil, new(RGB), img) }

// Convert resets buffer to the pixels of img, and returns it. An *RGB is returned as it is.
//
// The types of package image are read directly. Samples of 16 bits keep their high byte, and chroma
// is upsampled as in libjpeg-turbo. Transparency is laid on white, or on black if white would hide
// most of the picture's contrast. If every pixel is wholly transparent, alpha is ignored.
func Convert(c *compute.Context, buffer *RGB, img image.Image) (picture *RGB, err error) {
	if value := reflect.ValueOf(img); !value.IsValid() || value.Kind() == reflect.Pointer && value.IsNil() {
		return nil, fmt.Errorf("%w: it is nil", ErrMalformed)
	}
	// The methods of an image or a colour from elsewhere may do anything.
	defer func() {
		if value := recover(); value != nil {
			picture, err = nil, fmt.Errorf("%w: reading a %T: %v", ErrMalformed, img, value)
		}
	}()
	bounds := img.Bounds()
	width, height := bounds.Dx(), bounds.Dy()
	if rgb, ok := img.(*RGB); ok {
		width, height = rgb.Width, rgb.Height // Its bounds would hide a negative size.
	}
	if bounds.Empty() {
		return nil, fmt.Errorf("%w: it has no pixels", ErrMalformed)
	}
	if min(width, height) <= 0 || max(width, height) > maxSide || int64(width)*int64(height) > maxPixels {
		return nil, fmt.Errorf("%w: its bounds %v are out of range", ErrMalformed, bounds)
	}
	if rgb, ok := img.(*RGB); ok {
		if err := (plane{rgb.Pix, rgb.Stride}).check("Pix", width*Channels, height); err != nil {
			return nil, err
		}
		return rgb, nil
	}
	call := begin(c)
	defer call.end()
	s := source{img: img, bounds: bounds}
	if err := s.open(call.Context); err != nil {
		return nil, err
	}
	buffer.Reset(width, height)
	s.convert(call.Context, buffer)
	if err := call.Err(); err != nil {
		return nil, err
	}
	return buffer, nil
}

// plane is rows of samples.
type plane struct {
	pix    []byte
	stride int
}

func (p plane) row(y, length int) []byte { return p.pix[y*p.stride:][:length] }

func (p plane) holds(length, rows int) bool {
	return len(p.pix) >= length && (rows == 1 || p.stride >= length && (len(p.pix)-length)/p.stride >= rows-1)
}

func (p plane) check(name string, length, rows int) error {
	if p.holds(length, rows) {
		return nil
	}
	return fmt.Errorf("%w: %s, of %d bytes with a stride of %d, does not hold %d rows of %d bytes",
		ErrMalformed, name, len(p.pix), p.stride, rows, length)
}
