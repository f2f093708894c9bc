package searchable

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"context"
	"fmt"
	"image"
	"io"

	"github.com/tholepin/thole/internal/base/workers"
	"github.com/tholepin/thole/internal/document"
	"github.com/tholepin/thole/internal/document/plane"
	"github.com/tholepin/thole/internal/picture/decode"
	"github.com/tholepin/thole/internal/picture/decode/tiff"
	"github.com/tholepin/thole/internal/picture/raster"
)

// FromPictures writes a PDF of a picture file's pages, with the text of each. dpi sets their size on paper,
// unless it is 0. maxPixels is as in [decode.Pages].
func FromPictures(ctx context.Context, out io.Writer, data []byte, pages []document.Page, dpi, maxPixels int) error {
	var sheets []decode.Sheet
	for sheet, err := range decode.Sheets(data, maxPixels) {
		if err != nil {
			return err
		}
		sheets = append(sheets, sheet)
	}
	if len(sheets) != len(pages) {
		return errCount(len(pages), len(sheets))
	}
	w := newWriter(out)
	fmt.Fprint(w, "%PDF-1.4\n%\xe2\xe3\xcf\xd3\n")
	tree, font := w.reserve(), newFont(w)
	var kids array
	for i, sheet := range sheets {
		picture, turn, err := writePicture(ctx, w, sheet)
		if err != nil {
			return err
		}
		width, height := paperSize(sheet, dpi)
		fromShown := plane.Matrix{width, 0, 0, -height, 0, height}
		place := plane.Orientations[raster.Flip].Then(plane.Orientations[turn]).Then(fromShown)
		toUser := plane.Scale(1/float64(pages[i].Width), 1/float64(pages[i].Height)).Then(fromShown)
		content := fmt.Appendf(nil, "q %s cm /Scan Do Q\n%s", numbers(place[:]...), font.layer(fontName, textLines(pages[i]), toUser))
		kids = append(kids, w.object(w.reserve(),
			"<</Type/Page/Parent %v/MediaBox[0 0 %s]/Resources<</XObject<</Scan %v>>/Font<<%s %v>>>>/Contents %v>>",
			tree, numbers(width, height), picture, fontName, font.reference, w.deflated("", content)))
	}
	font.write(w)
	w.object(tree, "<</Type/Pages/Count %d/Kids%v>>", len(kids), kids)
	return w.finish(dictionary{"/Root": w.object(w.reserve(), "<</Type/Catalog/Pages %v>>", tree)})
}

// paperSize returns the upright page's, in points.
func paperSize(sheet decode.Sheet, dpi int) (width, height float64) {
	const (
		usualDPI = 300
		leastDPI = 73 // Cameras and editors write 72 or 1, and mean nothing by it.
		mostDPI  = 9600
		longest  = 14400 // points, the limit of Acrobat
	)
	own := sheet.DPI()
	if dpi != 0 || min(own[0], own[1]) < leastDPI || max(own[0], own[1]) > mostDPI {
		own[0] = float64(cmp.Or(dpi, usualDPI))
		own[1] = own[0]
	}
	width, height = 72*float64(sheet.Size().X)/own[0], 72*float64(sheet.Size().Y)/own[1]
	if sheet.Orientation() >= raster.Transpose {
		width, height = height, width
	}
	shrink := min(1, longest/max(width, height))
	return width * shrink, height * shrink
}

var colourSpaces = [...]string{1: "/DeviceGray", 3: "/DeviceRGB", 4: "/DeviceCMYK"}

// writePicture returns an image, and the turn that sets it upright.
func writePicture(ctx context.Context, w *writer, sheet decode.Sheet) (reference, raster.Orientation, error) {
	stream, size, turn := sheet.Stream(), sheet.Size(), sheet.Orientation()
	var filter string
	if stream.Coding == decode.CodingNone {
		picture, err := sheet.Decode(ctx)
		if err == nil {
			stream, filter, err = compress(ctx, picture)
		}
		if err != nil {
			return reference{}, 0, err
		}
		size, turn = image.Pt(picture.Width, picture.Height), raster.Upright
	}
	space := colourSpaces[stream.Components]
	if colours := len(stream.Palette) / 3; colours > 0 {
		space = fmt.Sprintf("[/Indexed/DeviceRGB %d<%x>]", colours-1, stream.Palette[:3*colours])
	}
	switch stream.Coding {
	case decode.CodingJPEG:
		filter = "/DCTDecode"
		if stream.Components == 4 {
			filter += "/Decode[1 0 1 0 1 0 1 0]"
		} else if stream.Components == 3 && !stream.Transformed {
			filter += "/DecodeParms<</ColorTransform 0>>"
		}
	case decode.CodingPNG:
		filter = fmt.Sprintf("/FlateDecode/DecodeParms<</Predictor 15/Colors %d/BitsPerComponent %d/Columns %d>>",
			stream.Components, stream.Depth, size.X)
	}
	return w.stream(fmt.Sprintf("/Type/XObject/Subtype/Image/Width %d/Height %d/ColorSpace%s/BitsPerComponent %d/Filter%s",
		size.X, size.Y, space, stream.Depth, filter), stream.Data...), turn, ctx.Err()
}

// compress codes a picture without loss: as a fax if it is black and white, for which it returns the filter too.
func compress(ctx context.Context, picture *raster.RGB) (stream decode.Stream, filter string, err error) {
	if err := workers.Acquire(ctx); err != nil {
		return stream, "", err
	}
	defer workers.Release()
	grey, bilevel := survey(picture)
	if bilevel {
		fax := tiff.NewFaxWriter(picture.Width)
		for y := 0; y < picture.Height && ctx.Err() == nil; y++ {
			fax.WriteRow(picture.Row(y), raster.Channels)
		}
		filter = fmt.Sprintf("/CCITTFaxDecode/DecodeParms<</K -1/Columns %d/Rows %d>>", picture.Width, picture.Height)
		return decode.Stream{Data: [][]byte{fax.Finish()}, Components: 1, Depth: 1}, filter, ctx.Err()
	}
	const lessRowAbove = 2 // a filter of PNG
	step := 1
	if grey {
		step = raster.Channels
	}
	var packed bytes.Buffer
	z := zlib.NewWriter(&packed)
	above, row := make([]byte, picture.Width*raster.Channels), make([]byte, 1+picture.Width*raster.Channels/step)
	row[0] = lessRowAbove
	for y := 0; y < picture.Height && ctx.Err() == nil; y++ {
		pixels := picture.Row(y)
		for i := range row[1:] {
			row[1+i] = pixels[i*step] - above[i*step]
		}
		_, _ = z.Write(row) // A Buffer cannot fail.
		above = pixels
	}
	_ = z.Close()
	return decode.Stream{Coding: decode.CodingPNG, Data: [][]byte{packed.Bytes()}, Components: raster.Channels / step, Depth: 8}, "", ctx.Err()
}

func survey(picture *raster.RGB) (grey, bilevel bool) {
	bilevel = true
	for y := range picture.Height {
		for p := picture.Row(y); len(p) >= raster.Channels; p = p[raster.Channels:] {
			if p[0] != p[1] || p[0] != p[2] {
				return false, false
			}
			bilevel = bilevel && (p[0] == 0 || p[0] == 0xff)
		}
	}
	return true, bilevel
}
