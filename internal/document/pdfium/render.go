package pdfium

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"slices"

	"github.com/tholepin/thole/internal/picture/decode"
	"github.com/tholepin/thole/internal/picture/raster"
)

// bandPixels is the most that PDFium is asked for at once. A larger page is drawn in bands.
const bandPixels = 36 << 20

// SizeError is a page of more pixels than the limit. It wraps [decode.ErrTooLarge].
type SizeError struct {
	Limit int

	page          int
	width, height float64
}

// Pixels returns the size of the page.
func (e *SizeError) Pixels() float64 { return e.width * e.height }

func (e *SizeError) Unwrap() error { return decode.ErrTooLarge }

func (e *SizeError) Error() string {
	return fmt.Sprintf("%v: %s: %.0fx%.0f is over the limit of %d pixels; a lower resolution would fit",
		decode.ErrTooLarge, placeOf(e.page), e.width, e.height, e.Limit)
}

// Page returns a page as it is shown. One of more than maxPixels is refused with a [*SizeError] before it is
// drawn; 0 means [decode.MaxPixels].
func (d *Document) Page(ctx context.Context, index, maxPixels int) (*raster.RGB, error) {
	limit := min(cmp.Or(max(maxPixels, 0), decode.MaxPixels), math.MaxInt/8)
	picture, err := d.page(ctx, index, limit, true)
	if errors.Is(err, errRender) {
		return d.page(ctx, index, limit, false)
	}
	return picture, err
}

// page takes a plain scan's own pixels if it may, and renders any other page.
func (d *Document) page(ctx context.Context, index, limit int, mayTake bool) (picture *raster.RGB, err error) {
	var taken *scan
	var refusal error
	err = d.usePage(ctx, index, func(p *page) (err error) {
		c := p.contents()
		dpi := float64(d.options.DPI)
		if dpi == 0 {
			dpi = p.ownDPI(c)
		}
		width, height := p.width*dpi/pointsPerInch, p.height*dpi/pointsPerInch
		s := p.plainScan(c)
		if s != nil && d.options.DPI == 0 {
			width, height = s.pageSize(p)
		}
		width, height = max(math.Round(width), 1), max(math.Round(height), 1)
		if !(width*height <= float64(limit)) {
			refusal = &SizeError{limit, index, width, height}
			return nil
		}
		if slices.ContainsFunc(c.pictures, p.isBrokenFax) {
			return damage("its fax coding is invalid or cut short")
		}
		if !c.more && len(c.pictures) == 0 {
			d.empty.Add(1)
		}
		size := image.Pt(int(width), int(height))
		if mayTake && s != nil && s.take(p, size, limit) {
			taken = s
			return nil
		}
		if err := p.checkDrawable(c, placeOf(index)); err != nil {
			return err
		}
		picture, err = p.render(size, c.fields)
		return err
	})
	if err = cmp.Or(err, refusal); err != nil {
		return nil, err
	}
	if taken != nil {
		return taken.finish(ctx, placeOf(index))
	}
	return picture, nil
}

// The formats of a bitmap.
const (
	bitmapGrey = 1
	bitmapBGR  = 2
	bitmapBGRx = 3
)

func (p *page) render(size image.Point, fields bool) (*raster.RGB, error) {
	const white, annotations = -1, 1
	picture := raster.New(size.X, size.Y)
	if fields {
		p.Call("FORM_OnAfterLoadPage", p.handle, p.formFiller())
		defer p.Call("FORM_OnBeforeClosePage", p.handle, p.formFiller())
	}
	rows := max(bandPixels/size.X, 1)
	for top := 0; top < size.Y; top += rows {
		band := picture.Sub(image.Rect(0, top, size.X, top+rows))
		bitmap := p.Call("FPDFBitmap_CreateEx", band.Width, band.Height, bitmapBGR, 0, 0)
		if bitmap == 0 {
			return nil, damage("it is too wide to draw")
		}
		p.Call("FPDFBitmap_FillRect", bitmap, 0, 0, band.Width, band.Height, white)
		p.Call("FPDF_RenderPageBitmap", bitmap, p.handle, 0, -top, size.X, size.Y, 0, annotations)
		if fields {
			p.Call("FPDF_FFLDraw", p.formFiller(), bitmap, p.handle, 0, -top, size.X, size.Y, 0, annotations)
		}
		p.copyBitmap(band, bitmap)
		p.Call("FPDFBitmap_Destroy", bitmap)
	}
	return picture, nil
}

// copyBitmap fills a picture from a bitmap of its size.
func (p *page) copyBitmap(picture *raster.RGB, bitmap int) {
	format, stride := p.Call("FPDFBitmap_GetFormat", bitmap), p.Call("FPDFBitmap_GetStride", bitmap)
	pixels := p.Bytes(p.Call("FPDFBitmap_GetBuffer", bitmap), stride*picture.Height)
	step := map[int]int{bitmapGrey: 1, bitmapBGR: 3}[format]
	step = cmp.Or(step, 4)
	for y := range picture.Height {
		from, to := pixels[y*stride:][:picture.Width*step], picture.Row(y)
		if format == bitmapGrey {
			for x, grey := range from {
				*(*[3]byte)(to[3*x:]) = [3]byte{grey, grey, grey}
			}
			continue
		}
		for ; len(to) >= 3; from, to = from[step:], to[3:] {
			to[2], to[1], to[0] = from[0], from[1], from[2]
		}
	}
}
