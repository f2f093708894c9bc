package decode

import (
	"context"
	"fmt"
	"image"
	"iter"

	"github.com/tholepin/thole/internal/picture/decode/tiff"
)

func tiffPages(data []byte) iter.Seq2[page, error] {
	return func(yield func(page, error) bool) {
		for p, err := range tiff.Pages(data) {
			if err != nil {
				yield(page{}, err)
				return
			}
			decode := func(ctx context.Context) (image.Image, error) { return p.Decode(ctx, decodeEmbeddedJPEG) }
			if !yield(page{width: p.Width, height: p.Height, orientation: p.Orientation, capacity: p.Capacity(), decode: decode, dpi: p.DPI()}, nil) {
				return
			}
		}
	}
}

// decodeEmbeddedJPEG is a [tiff.JPEGDecoder].
func decodeEmbeddedJPEG(ctx context.Context, stream []byte, rgb bool, most image.Point) (image.Image, error) {
	p, err := openJPEGStream(stream, rgb)
	if err != nil {
		return nil, err
	}
	if p.width > most.X || p.height > most.Y {
		return nil, fmt.Errorf("a JPEG of %dx%d stands for %dx%d pixels", p.width, p.height, most.X, most.Y)
	}
	return p.decode(ctx)
}
