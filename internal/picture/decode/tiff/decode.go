package tiff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"math/bits"
	"slices"

	"github.com/tholepin/thole/internal/picture/raster"
)

// A JPEGDecoder decodes a whole JPEG stream, and refuses one that is wider or taller than most. If rgb is
// set, the components are not YCbCr, whatever the stream says.
type JPEGDecoder func(ctx context.Context, stream []byte, rgb bool, most image.Point) (image.Image, error)

// A block is a strip or a tile. Tiles overhang the page's right and bottom edges.
type block struct {
	image.Rectangle
	data []byte
	// It holds count samples of each pixel, from the first on.
	first, count int
}

// Decode reads the page's pixels, at 8 bits a sample. The caller has checked that its size is positive and
// affordable. It stops within a row when ctx ends.
func (p *Page) Decode(ctx context.Context, decodeJPEG JPEGDecoder) (image.Image, error) {
	size := image.Pt(p.Width, p.Height)
	if p.compression == oldJPEG {
		start := p.value(tagJPEGStream, p.value(tagStripOffsets, 0))
		whole, err := decodeJPEG(ctx, p.data[min(start, len(p.data)-2):], false, size)
		if err != nil || whole.Bounds().Size() != size {
			return nil, UnsupportedError("old-style JPEG compression that is not one whole JPEG")
		}
		return whole, nil
	}
	blocks, err := p.blocks()
	if err != nil {
		return nil, err
	}
	c := newCanvas(p)
	if err := p.readBlocks(ctx, c, blocks, decodeJPEG); err != nil {
		return nil, err
	}
	// Values of 8 to 12 bits that were stored as they came would be all but black, so they are read again.
	if width := bits.Len16(c.used); p.depth == 16 && 0 < width && width <= 12 && p.alpha == 0 && p.photometric <= colourRGB {
		c.shift = max(width-8, 0)
		if err := p.readBlocks(ctx, c, blocks, decodeJPEG); err != nil {
			return nil, err
		}
	}
	return p.picture(c)
}

func (p *Page) readBlocks(ctx context.Context, c *canvas, blocks []block, decodeJPEG JPEGDecoder) (err error) {
	for _, b := range blocks {
		if p.compression == newJPEG {
			err = p.readJPEG(ctx, c, b, decodeJPEG)
		} else {
			err = p.readRows(ctx, c, b)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Page) blocks() ([]block, error) {
	const usualTile = 2048 // which may be larger than the page
	size := image.Pt(p.Width, min(p.value(tagRowsPerStrip, p.Height), p.Height))
	if size.Y == 0 {
		size.Y = p.Height
	}
	offsets, sizes := p.field(tagStripOffsets), p.field(tagStripSizes)
	if tiles := p.field(tagTileOffsets); tiles.count > 0 {
		size = image.Pt(p.value(tagTileWidth, 0), p.value(tagTileHeight, 0))
		offsets, sizes = tiles, p.field(tagTileSizes)
		if size.X == 0 || size.Y == 0 || int64(size.X)*int64(size.Y) > max(4*int64(p.Width*p.Height), usualTile*usualTile) {
			return nil, fmt.Errorf("its tiles are %dx%d", size.X, size.Y)
		}
	}
	planes := 1
	if p.planar() {
		planes = p.samples
	}
	across, down := (p.Width-1)/size.X+1, (p.Height-1)/size.Y+1
	if offsets.count/planes < across*down {
		return nil, errors.New("it lists too few strips or tiles")
	}
	blocks := make([]block, planes*across*down)
	for i := range blocks {
		corner := image.Pt(i%across*size.X, i/across%down*size.Y)
		b := block{Rectangle: image.Rectangle{corner, corner.Add(size)}, first: i / (across * down), count: p.samples / planes}
		if offsets.at(i) >= uint64(len(p.data)) {
			return nil, io.ErrUnexpectedEOF
		}
		// Some writers overstate a size or give none, which matters only if the pixels run out.
		b.data = p.data[offsets.at(i):]
		if i < sizes.count && sizes.at(i) < uint64(len(b.data)) {
			b.data = b.data[:sizes.at(i)]
		}
		blocks[i] = b
	}
	return blocks, nil
}

func (p *Page) readRows(ctx context.Context, c *canvas, b block) error {
	const none, differences = 1, 2
	predictor := none
	if p.compression == lempelZiv || p.compression == deflate || p.compression == oldDeflate {
		predictor = p.value(tagPredictor, none)
	}
	if predictor > differences || predictor == differences && p.depth < 8 {
		return UnsupportedError(fmt.Sprintf("predictor %d on %d-bit samples", predictor, p.depth))
	}
	read, err := p.rowReader(b.data, b.Dx())
	if err != nil {
		return err
	}
	samples := make([]byte, b.Dx()*b.count)
	packed := samples
	if p.depth != 8 {
		packed = make([]byte, (int64(len(samples))*int64(p.depth)+7)/8)
	}
	for y := b.Min.Y; y < min(b.Max.Y, p.Height); y++ {
		if err := cmp.Or(ctx.Err(), read(packed)); err != nil {
			return err
		}
		if predictor == differences {
			p.accumulate(packed, b.count)
		}
		p.unpack(c, samples, packed)
		c.set(b, y, samples)
	}
	return nil
}

// accumulate undoes the predictor that stores each sample's difference from the previous pixel's.
func (p *Page) accumulate(row []byte, samples int) {
	if p.depth == 8 {
		for i := samples; i < len(row); i++ {
			row[i] += row[i-samples]
		}
		return
	}
	for i := 2 * samples; i < len(row); i += 2 {
		p.order.PutUint16(row[i:], p.order.Uint16(row[i:])+p.order.Uint16(row[i-2*samples:]))
	}
}

// unpack scales each sample to a byte. Samples of 8 bits are already in place.
func (p *Page) unpack(c *canvas, samples, packed []byte) {
	switch depth := uint(p.depth); {
	case depth == 16:
		for i := range samples {
			value := p.order.Uint16(packed[2*i:])
			samples[i], c.used = byte(value>>c.shift), c.used|value
		}
	case depth < 8:
		scale := byte(0xff / (1<<depth - 1))
		for i := range samples {
			bit := uint(i) * depth
			samples[i] = packed[bit/8] << (bit % 8) >> (8 - depth) * scale
		}
	}
}

func (p *Page) readJPEG(ctx context.Context, c *canvas, b block, decodeJPEG JPEGDecoder) error {
	const marker, largestUnit = 2, 32 // Some writers pad a strip to whole units of coding.
	stream := b.data
	if len(stream) < marker {
		return io.ErrUnexpectedEOF
	}
	if tables := p.field(tagJPEGTables).bytes; len(tables) > marker {
		stream = slices.Concat(tables[:len(tables)-marker], stream[marker:])
	}
	decoded, err := decodeJPEG(ctx, stream, p.photometric == colourRGB, b.Size().Add(image.Pt(largestUnit, largestUnit)))
	if err != nil {
		return err
	}
	var pix []byte
	var stride, count int
	switch decoded := decoded.(type) {
	case *image.Gray:
		pix, stride, count = decoded.Pix, decoded.Stride, 1
	case *image.CMYK:
		pix, stride, count = decoded.Pix, decoded.Stride, 4
		invert(pix, 1) // The decoder expects the inverted inks of a JPEG file.
	default:
		rgb, err := raster.From(decoded)
		if err != nil {
			return err
		}
		pix, stride, count = rgb.Pix, rgb.Stride, raster.Channels
	}
	visible := b.Intersect(image.Rect(0, 0, p.Width, p.Height)).Size()
	if count != b.count || !(image.Rectangle{Max: visible}).In(decoded.Bounds()) {
		return errors.New("a JPEG does not fit its strip or tile")
	}
	for y := range visible.Y {
		c.set(b, b.Min.Y+y, pix[y*stride:])
	}
	return nil
}
