package decode

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/color"
	"io"
	"math/bits"

	"github.com/tholepin/thole/internal/picture/raster"
)

// BMP's kinds of compression.
const (
	bmpPlain = iota
	bmpRuns8
	bmpRuns4
	bmpMasks
	bmpAlphaMasks = 6
)

// A bitmap is a BMP file. The decoder of x/image refuses the runs of Paint and ImageMagick, 16-bit pixels,
// and the masks that come from the Windows clipboard.
type bitmap struct {
	width, height, depth int
	topDown              bool
	compression          uint32
	masks                [4]uint32 // red, green, blue and alpha
	palette              color.Palette
	pixels               []byte
}

func openBMP(data []byte) (page, error) {
	const fileHeader, coreHeader, infoHeader = 14, 12, 40
	le := binary.LittleEndian
	start, headerSize := int64(le.Uint32(data[10:])), int(le.Uint32(data[fileHeader:]))
	if start > int64(len(data)) {
		return page{}, io.ErrUnexpectedEOF
	}
	if headerSize != coreHeader && headerSize < infoHeader || start < int64(fileHeader+headerSize) {
		return page{}, errors.New("its header is malformed")
	}
	header, b, entrySize := data[fileHeader:start], bitmap{pixels: data[start:]}, 4
	if headerSize == coreHeader {
		b.width, b.height, b.depth = int(le.Uint16(header[4:])), int(le.Uint16(header[6:])), int(le.Uint16(header[10:]))
		entrySize = 3
	} else {
		b.width, b.height = int(int32(le.Uint32(header[4:]))), int(int32(le.Uint32(header[8:])))
		b.depth, b.compression = int(le.Uint16(header[14:])), le.Uint32(header[16:])
	}
	if b.height < 0 {
		b.height, b.topDown = -b.height, true
	}

	p := page{width: b.width, height: b.height, capacity: int64(len(b.pixels)) * 8 / int64(max(b.depth, 1))}
	switch plain := b.compression == bmpPlain; {
	case plain && b.depth == 32 && b.drawnInSpareByte():
		b.masks, p.decode = [4]uint32{0xff0000, 0xff00, 0xff, 0xff000000}, b.decodeMasked
	case plain && (b.depth == 1 || b.depth == 2 || b.depth == 4 || b.depth == 8):
		b.readPalette(header[headerSize:], entrySize)
		p.decode = b.decodeIndexed
	case b.compression == bmpRuns8 && b.depth == 8, b.compression == bmpRuns4 && b.depth == 4:
		b.readPalette(header[headerSize:], entrySize)
		p.capacity, p.decode = int64(len(b.pixels))*lzwRatio, b.decodeRuns // Runs may also skip pixels.
	case plain && (b.depth == 24 || b.depth == 32):
		p.decode = b.decodeBGR
	case plain && b.depth == 16:
		b.masks, p.decode = [4]uint32{0x7c00, 0x3e0, 0x1f}, b.decodeMasked
	case (b.compression == bmpMasks || b.compression == bmpAlphaMasks) && (b.depth == 16 || b.depth == 32):
		count := 3
		if b.compression == bmpAlphaMasks || headerSize >= infoHeader+16 {
			count = 4
		}
		if _, err := binary.Decode(header[infoHeader:], le, b.masks[:count]); err != nil {
			return p, errors.New("its colour masks are missing")
		}
		if b.depth == 32 && b.masks[0]|b.masks[1]|b.masks[2]|b.masks[3] == 0xffffff && b.drawnInSpareByte() {
			b.masks[3] = 0xff000000
		}
		p.decode = b.decodeMasked
	default:
		return p, unsupported(fmt.Sprintf("BMP with %d bits a pixel and compression %d", b.depth, b.compression))
	}
	return p, nil
}

func afterBMP(data []byte) []byte {
	size, start := binary.LittleEndian.Uint32(data[2:]), binary.LittleEndian.Uint32(data[10:])
	if size <= start { // Some programs leave the size at zero.
		return nil
	}
	return data[min(int64(size), int64(len(data))):]
}

// drawnInSpareByte reports whether pixels of 32 bits differ in their fourth byte alone. That byte is unused by
// the format's rules, and may hold anything, but Pillow and others keep alpha there.
func (b *bitmap) drawnInSpareByte() bool {
	var differ uint32
	for at, left := 4, int64(b.width)*int64(b.height)-1; left > 0 && at+4 <= len(b.pixels); at, left = at+4, left-1 {
		if differ |= binary.LittleEndian.Uint32(b.pixels[at:]) ^ binary.LittleEndian.Uint32(b.pixels); differ&0xffffff != 0 {
			return false
		}
	}
	return differ != 0
}

// readPalette leaves black the entries that the file lacks.
func (b *bitmap) readPalette(entries []byte, entrySize int) {
	b.palette = make(color.Palette, 1<<b.depth)
	for i := range b.palette {
		b.palette[i] = color.Black
		if len(entries) >= entrySize {
			b.palette[i], entries = color.RGBA{entries[2], entries[1], entries[0], 0xff}, entries[entrySize:]
		}
	}
}

// place returns where the nth stored row belongs.
func (b *bitmap) place(n int) int {
	if b.topDown {
		return n
	}
	return b.height - 1 - n
}

// eachRow visits the rows of an uncompressed file.
func (b *bitmap) eachRow(visit func(y int, row []byte)) error {
	size := int((int64(b.width)*int64(b.depth) + 7) / 8)
	rest := b.pixels
	for n := range b.height {
		if len(rest) < size {
			return io.ErrUnexpectedEOF
		}
		visit(b.place(n), rest[:size])
		rest = rest[min((size+3)&^3, len(rest)):]
	}
	return nil
}

func (b *bitmap) decodeBGR(context.Context) (image.Image, error) {
	picture, step := raster.New(b.width, b.height), b.depth/8
	return picture, b.eachRow(func(y int, row []byte) {
		for out := picture.Row(y); len(out) >= 3; out, row = out[3:], row[step:] {
			out[0], out[1], out[2] = row[2], row[1], row[0]
		}
	})
}

func (b *bitmap) decodeMasked(context.Context) (image.Image, error) {
	picture := image.NewNRGBA(image.Rect(0, 0, b.width, b.height))
	var alphas byte
	err := b.eachRow(func(y int, row []byte) {
		for x := range b.width {
			pixel := uint32(binary.LittleEndian.Uint16(row[x*b.depth/8:]))
			if b.depth == 32 {
				pixel = binary.LittleEndian.Uint32(row[4*x:])
			}
			out := picture.Pix[picture.PixOffset(x, y):]
			for c, mask := range b.masks {
				if shift := bits.TrailingZeros32(mask); mask != 0 {
					out[c] = byte(uint64(pixel&mask>>shift) * 0xff / uint64(mask>>shift))
				}
			}
			alphas |= out[3]
		}
	})
	// Many programs declare an alpha channel and leave it at zero.
	for i := 3; alphas == 0 && i < len(picture.Pix); i += 4 {
		picture.Pix[i] = 0xff
	}
	return picture, err
}

// index returns the ith of the packed palette indices.
func (b *bitmap) index(packed []byte, i int) byte {
	perByte := 8 / b.depth
	return packed[i/perByte] << (i % perByte * b.depth) >> (8 - b.depth)
}

func (b *bitmap) decodeIndexed(context.Context) (image.Image, error) {
	picture := image.NewPaletted(image.Rect(0, 0, b.width, b.height), b.palette)
	return picture, b.eachRow(func(y int, row []byte) {
		for x := range b.width {
			picture.Pix[y*picture.Stride+x] = b.index(row, x)
		}
	})
}

func (b *bitmap) decodeRuns(context.Context) (image.Image, error) {
	const endOfRow, endOfPicture, move = 0, 1, 2 // what follows a count of zero; more is a literal's length
	picture := image.NewPaletted(image.Rect(0, 0, b.width, b.height), b.palette)
	for x, n, rest := 0, 0, b.pixels; n < b.height; {
		if len(rest) < 2 {
			return nil, io.ErrUnexpectedEOF
		}
		count, value := int(rest[0]), rest[1:2]
		rest = rest[2:]
		switch literal := (int(value[0])*b.depth + 15) / 16 * 2; {
		case count > 0:
			for i := range count {
				picture.SetColorIndex(x+i, b.place(n), b.index(value, i%(8/b.depth)))
			}
			x += count
		case value[0] == endOfRow:
			x, n = 0, n+1
		case value[0] == endOfPicture:
			n = b.height
		case len(rest) < literal:
			return nil, io.ErrUnexpectedEOF
		case value[0] == move:
			x, n, rest = x+int(rest[0]), n+int(rest[1]), rest[2:]
		default:
			for i := range int(value[0]) {
				picture.SetColorIndex(x+i, b.place(n), b.index(rest, i))
			}
			x, rest = x+int(value[0]), rest[literal:]
		}
	}
	return picture, nil
}
