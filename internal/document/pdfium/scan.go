package pdfium

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
	"math"
	"regexp"
	"slices"
	"sync"

	"github.com/tholepin/thole/internal/base/workers"
	"github.com/tholepin/thole/internal/document/plane"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/picture/decode"
	"github.com/tholepin/thole/internal/picture/raster"
)

// scan is a page that shows one opaque picture along its axes, and nothing else. Taking the picture's pixels
// is exact and far quicker than rendering, above all for a JPEG, which our own decoder reads.
type scan struct {
	picture
	orientation raster.Orientation
	// asStored says that its samples mean what they do in a JPEG file.
	asStored bool

	// take sets the size of the page, the picture's place in it, and jpeg or pixels.
	size   image.Point
	place  image.Rectangle
	jpeg   []byte
	pixels *raster.RGB
}

// errRender says that a scan must be left to PDFium after all.
var errRender = errors.New("the page must be rendered")

var (
	masked = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/S?Mask\b`) })
	// masking matches the keys with which a picture may not be shown whole. A name with an escape could be any.
	masking = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`/(S?Mask|SMaskInData|OC)\b|/ImageMask\s*[^\sf]|#`)
	})
	// recolouring matches what makes samples mean other colours than they do in a JPEG file.
	recolouring = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/Decode\b|/ColorTransform\s*[^\s1]`) })
	usualDecode = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`/Decode\s*\[(\s*0(\.0*)?\s+1(\.0*)?)+\s*\]`) })
)

// plainScan returns nil if the page is not one.
func (p *page) plainScan(c contents) *scan {
	if c.more || len(c.pictures) != 1 {
		return nil
	}
	s := &scan{picture: c.pictures[0]}
	bounds := s.toShown.Unit()
	if s.width <= 0 || s.height <= 0 || !(bounds.Intersect(plane.Rect{MaxX: 1, MaxY: 1}).Area() >= 0.25) {
		return nil
	}
	turn := s.toShown.Then(plane.Matrix{bounds.MaxX - bounds.MinX, 0, 0, bounds.MaxY - bounds.MinY, bounds.MinX, bounds.MinY}.Inverse())
	s.orientation = raster.Orientation(slices.IndexFunc(plane.Orientations[:], func(m plane.Matrix) bool {
		return slices.EqualFunc(m[:], turn[:], func(a, b float64) bool { return math.Abs(a-b) < 1e-4 })
	}))
	dictionaries := p.dictionaries(s.handle)
	if s.orientation < raster.Upright || dictionaries == nil || masking().Match(dictionaries) {
		return nil
	}
	s.asStored = !recolouring().Match(usualDecode().ReplaceAll(dictionaries, nil))
	return s
}

// dictionaries returns the text of a picture's dictionary, of which PDFium tells too little, or nil if it
// cannot be found. It stands before the stream in the file, never compressed. If several streams of that
// length have been read, it returns all of theirs.
func (p *page) dictionaries(picture int) (text []byte) {
	const reach = 4096
	length := p.Call("FPDFImageObj_GetImageDataRaw", picture, 0, 0)
	const block = 16 // of AES, which adds one and pads the last
	for _, start := range slices.Concat(p.streams[length], p.streams[(length/block+2)*block]) {
		before := make([]byte, min(start, reach))
		if _, err := p.File.ReadAt(before, start-int64(len(before))); err != nil {
			return nil
		}
		if !bytes.HasSuffix(bytes.TrimSpace(before), []byte("stream")) {
			continue
		}
		at := bytes.LastIndex(before, []byte("obj"))
		if at < 0 || !bytes.HasPrefix(bytes.TrimSpace(before[at+len("obj"):]), []byte("<<")) {
			return nil
		}
		text = append(text, before[at:]...)
	}
	return text
}

// upright returns the picture's size as it is shown.
func (s *scan) upright() image.Point {
	if s.orientation >= raster.Transpose {
		return image.Pt(s.height, s.width)
	}
	return image.Pt(s.width, s.height)
}

// pageSize returns the size of the page at which the picture keeps its pixels. If those are far from square,
// as a fax's are, the coarser direction is stretched.
func (s *scan) pageSize(p *page) (width, height float64) {
	bounds, size := s.toShown.Unit(), s.upright()
	width, height = float64(size.X)/(bounds.MaxX-bounds.MinX), float64(size.Y)/(bounds.MaxY-bounds.MinY)
	across, down := width/p.width, height/p.height
	if finer := max(across, down); finer > 1.1*min(across, down) {
		return p.width * finer, p.height * finer
	}
	return width, height
}

// take fetches the picture for a page of the given size, and reports whether it could.
func (s *scan) take(p *page, size image.Point, limit int) bool {
	bounds := s.toShown.Then(plane.Scale(float64(size.X), float64(size.Y))).Unit()
	stored := float64(s.width) * float64(s.height)
	if stored > float64(limit) || bounds.Area() > 2*float64(size.X*size.Y) {
		return false
	}
	round := func(x float64) int { return int(math.Round(x)) }
	s.size, s.place.Min = size, image.Pt(round(bounds.MinX), round(bounds.MinY))
	s.place.Max = s.place.Min.Add(image.Pt(max(round(bounds.MaxX-bounds.MinX), 1), max(round(bounds.MaxY-bounds.MinY), 1)))
	if s.asStored && p.isPlainJPEG(s.handle) {
		s.jpeg = p.fetch("FPDFImageObj_GetImageDataDecoded", s.handle)
		return s.jpeg != nil
	}
	if stored > bandPixels {
		return false
	}
	bitmap := p.Call("FPDFImageObj_GetBitmap", s.handle)
	if bitmap == 0 {
		return true // finish reports it
	}
	defer p.Call("FPDFBitmap_Destroy", bitmap)
	if p.Call("FPDFBitmap_GetFormat", bitmap) > bitmapBGRx ||
		p.Call("FPDFBitmap_GetWidth", bitmap) != s.width || p.Call("FPDFBitmap_GetHeight", bitmap) != s.height {
		return false
	}
	pixels := raster.New(s.width, s.height)
	if p.copyBitmap(pixels, bitmap); !p.gaveUp(s.handle, pixels) {
		s.pixels = pixels
	}
	return true
}

// isPlainJPEG reports whether a picture is a JPEG in grey or RGB. Profiles are ignored, as in picture files.
func (p *page) isPlainJPEG(picture int) bool {
	const deviceGrey, deviceRGB, calibratedGrey, calibratedRGB, profiled = 1, 2, 4, 5, 7
	if filter, _ := p.lastFilter(picture); filter != "DCTDecode" || p.Call("FPDFImageObj_GetImageMetadata", picture, p.handle, p.results) == 0 {
		return false
	}
	space := p.word(5)
	return slices.Contains([]uint32{deviceGrey, deviceRGB, calibratedGrey, calibratedRGB, profiled}, space)
}

// lastFilter returns the name of the coding of a picture's pixels, and whether that is its only filter.
func (p *page) lastFilter(picture int) (name string, only bool) {
	count := p.Call("FPDFImageObj_GetImageFilterCount", picture)
	return string(bytes.TrimSuffix(p.fetch("FPDFImageObj_GetImageFilter", picture, count-1), []byte{0})), count == 1
}

// finish makes the page from what take fetched.
func (s *scan) finish(ctx context.Context, place string) (shown *raster.RGB, err error) {
	if s.jpeg == nil && s.pixels == nil {
		return nil, fmt.Errorf("%w: %s: its picture cannot be decoded", decode.ErrDamaged, place)
	}
	err = raster.Do(ctx, 1, func(c *compute.Context) error {
		if s.jpeg != nil {
			s.pixels, err = decode.Embedded(workers.Polling(ctx), c, s.jpeg, image.Pt(s.width, s.height), place)
			if errors.Is(err, decode.ErrUnsupported) {
				return errRender
			} else if err != nil {
				return err
			}
		}
		shown = s.lay(c)
		return nil
	})
	return shown, err
}

// lay turns the pixels, scales them and puts them on white, each only if that is needed.
func (s *scan) lay(c *compute.Context) *raster.RGB {
	pixels := s.pixels
	if s.orientation != raster.Upright {
		pixels = new(raster.RGB)
		raster.Turn(c, pixels, s.pixels, s.orientation)
	}
	if size := s.place.Size(); size != pixels.Bounds().Size() {
		scaled := raster.New(size.X, size.Y)
		raster.Resize(c, scaled, pixels, raster.PillowLinear)
		pixels = scaled
	}
	whole := image.Rectangle{Max: s.size}
	if s.place == whole {
		return pixels
	}
	shown, visible := raster.New(s.size.X, s.size.Y), s.place.Intersect(whole)
	shown.FillAround(visible, [raster.Channels]byte{0xff, 0xff, 0xff})
	from, to := pixels.Sub(visible.Sub(s.place.Min)), shown.Sub(visible)
	for y := range to.Height {
		copy(to.Row(y), from.Row(y))
	}
	return shown
}
