package decode

import (
	"bytes"
	"context"
	"image"
	"math"

	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/picture/decode/jpeg"
	"github.com/tholepin/thole/internal/picture/decode/tiff"
	"github.com/tholepin/thole/internal/picture/raster"
)

const jpegSignature = "\xff\xd8\xff"

func openJPEG(data []byte) (page, error) { return openJPEGStream(data, false) }

// openJPEGStream is told if the components are known to be RGB.
func openJPEGStream(data []byte, rgb bool) (page, error) {
	const pixelsPerBit = 64 // a block takes at least a bit
	file, err := jpeg.Open(data)
	if err != nil {
		return page{}, err
	}
	file.Untransformed = rgb
	p := page{
		width: file.Width, height: file.Height, orientation: exifOrientation(file.EXIF), dpi: file.DPI,
		capacity: int64(len(data)) * 8 * pixelsPerBit, decode: file.Decode,
	}
	if p.dpi == [2]float64{} {
		p.dpi = tiff.DPI(bytes.TrimPrefix(file.EXIF, exifPrefix))
	}
	stream := Stream{Coding: CodingJPEG, Depth: 8}
	stream.Components, stream.Transformed = file.Components()
	p.stream = func() Stream {
		stream.Data = [][]byte{data}
		if rest := afterJPEG(data); bytes.HasPrefix(rest, []byte(jpegSignature)) {
			stream.Data[0] = data[:len(data)-len(rest)]
		}
		return stream
	}
	return p, nil
}

// afterJPEG passes over the pictures that a camera appends: those that it declares, and smaller copies.
func afterJPEG(data []byte) []byte {
	first, _ := jpeg.Open(data)
	if first.IsContainer {
		return nil
	}
	declared := 0
	if first.MPF != nil {
		declared = tiff.Pictures(first.MPF) - 1
	}
	rest := jpeg.After(data)
	for ; bytes.HasPrefix(rest, []byte(jpegSignature)); declared-- {
		if next, err := jpeg.Open(rest); declared <= 0 && (err != nil || !isThumbnail(next, first)) {
			break
		}
		rest = jpeg.After(rest)
	}
	return rest
}

// isThumbnail reports whether a picture is at most half as long as another, and tiny or of the same shape.
func isThumbnail(small, large *jpeg.File) bool {
	const tiny = 320
	length := func(f *jpeg.File) int { return max(f.Width, f.Height) }
	shape := func(f *jpeg.File) float64 { return float64(min(f.Width, f.Height)) / float64(length(f)) }
	return 2*length(small) <= length(large)+1 && (length(small) <= tiny || math.Abs(shape(small)-shape(large)) < 0.01)
}

// Embedded decodes a JPEG that a document holds, which ignores its EXIF. One of another size than the document
// says, or in CMYK, gives [ErrUnsupported]. The caller holds a token, and place names the page in errors.
func Embedded(ctx context.Context, c *compute.Context, data []byte, size image.Point, place string) (*raster.RGB, error) {
	p, err := contain(func() (page, error) { return openJPEG(data) })
	if err == nil && (image.Pt(p.width, p.height) != size || p.stream().Components == 4) {
		return nil, unsupported("a JPEG that is not what its document says")
	}
	if err == nil {
		err = p.check(math.MaxInt)
	}
	var picture *raster.RGB
	if p.orientation = 0; err == nil {
		picture, err = p.read(ctx, c)
	}
	if err != nil {
		return nil, Sheet{place: place}.failure(ctx, err)
	}
	return picture, nil
}
