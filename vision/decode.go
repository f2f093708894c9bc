package vision

import (
	"image"
	"iter"

	"github.com/tholepin/thole/internal/picture/decode"
	"github.com/tholepin/thole/internal/picture/raster"
)

// DefaultMaxPixels is the default limit on a decoded page. It admits a 200-megapixel photo.
const DefaultMaxPixels = decode.MaxPixels

// Every error from decoding wraps one of these.
var (
	// ErrFormat marks a file of another kind, such as PDF or HEIC.
	ErrFormat = decode.ErrFormat
	// ErrUnsupported marks a variety of a known format that cannot be read.
	ErrUnsupported = decode.ErrUnsupported
	// ErrDamaged marks a file that is malformed or cut short.
	ErrDamaged = decode.ErrDamaged
	// ErrTooLarge marks a page with more pixels than the limit.
	ErrTooLarge = decode.ErrTooLarge
)

// Decode reads a JPEG, PNG, WebP, BMP, GIF or PNM file, or the first page of a TIFF, as the commands do.
// The picture is upright and opaque, and the pipelines take it without a copy. One of more than maxPixels
// is refused from its header; 0 means [DefaultMaxPixels].
func Decode(data []byte, maxPixels int) (image.Image, error) {
	for page, err := range DecodePages(data, maxPixels) {
		return page, err
	}
	return nil, ErrDamaged
}

// DecodePages is [Decode] for every page of a file, each read when it is asked for. An error ends the sequence.
func DecodePages(data []byte, maxPixels int) iter.Seq2[image.Image, error] {
	return func(yield func(image.Image, error) bool) {
		err := decode.PagesUnpooled(data, maxPixels, func(_ int, page *raster.RGB) error {
			if !yield(page, nil) {
				return decode.ErrSkipPages
			}
			return nil
		})
		if err != nil {
			yield(nil, err)
		}
	}
}
