package decode

import (
	"context"
	"encoding/binary"
	"errors"
	"image"
	"image/png"
	"io"
	"math"
	"math/bits"
)

const (
	pngSignature = "\x89PNG\r\n\x1a\n"
	pngFraming   = 12 // a chunk's length, name and checksum
)

// openPNG gives the decoder only the chunks that make up the picture, so that, as with libpng, a wrong
// checksum on metadata or a missing end marker does no harm.
func openPNG(data []byte) (page, error) {
	const (
		end          = "\x00\x00\x00\x00IEND\xae\x42\x60\x82"
		deflateRatio = 1032
	)
	var p page
	var compressed int64
	var stream Stream
	var pixelChunks [][]byte
	keyed := false
	essential := [][]byte{[]byte(pngSignature)}
	for rest := data[len(pngSignature):]; len(rest) >= pngFraming; {
		size, name := binary.BigEndian.Uint32(rest), string(rest[4:8])
		if int64(size) > int64(len(rest)-pngFraming) || name == "IEND" {
			break
		}
		chunk := rest[:pngFraming+int(size)]
		rest = rest[len(chunk):]
		switch name {
		case "CgBI":
			return p, unsupported("PNG in Apple's CgBI variety")
		case "acTL":
			p.animated = size >= 4 && binary.BigEndian.Uint32(chunk[8:]) > 1
		case "eXIf":
			p.orientation = exifOrientation(chunk[8:][:size])
		case "pHYs":
			const inMetres, metresPerInch = 1, 0.0254
			if size == 9 && chunk[16] == inMetres {
				for i := range p.dpi {
					p.dpi[i] = math.Round(float64(binary.BigEndian.Uint32(chunk[8+4*i:])) * metresPerInch)
				}
			}
		case "IDAT":
			compressed += int64(size)
			pixelChunks = append(pixelChunks, chunk)
			stream.Data = append(stream.Data, chunk[8:][:size])
		case "PLTE":
			stream.Palette = chunk[8:][:size]
		case "tRNS":
			keyed = true
		}
		if name == "IHDR" || name == "PLTE" || name == "tRNS" || name == "IDAT" {
			essential = append(essential, chunk)
		}
	}
	if compressed == 0 {
		return p, io.ErrUnexpectedEOF
	}
	essential = append(essential, []byte(end))
	const widthAt, heightAt, depthAt, colourAt, interlaceAt = 8, 12, 16, 17, 20 // in the IHDR chunk
	header := essential[1]
	// Where int has 32 bits, package png refuses a huge size as unsupported. The limit says it better.
	_, err := png.DecodeConfig(newReader(context.Background(), nil, essential...))
	if err != nil && !errors.Is(err, png.UnsupportedError("dimension overflow")) {
		return p, err
	}
	samples := max(map[byte]int64{2: 3, 4: 2, 6: 4}[header[colourAt]], 1)
	p.width, p.height = int(binary.BigEndian.Uint32(header[widthAt:])), int(binary.BigEndian.Uint32(header[heightAt:]))
	p.capacity = compressed * deflateRatio * 8 / max(samples*int64(header[depthAt]), 1)
	const indexed, withAlpha = 3, 4
	byRows := samples != 2 && header[colourAt] != indexed && header[depthAt] == 8 && header[interlaceAt] == 0 && !keyed
	p.decode = func(ctx context.Context) (image.Image, error) {
		if byRows {
			if picture := readOpaquePNG(ctx, pixelChunks, p.width, p.height, int(samples)); picture != nil {
				return picture, nil
			}
		}
		picture, err := png.Decode(newReader(ctx, nil, essential...))
		if err == nil {
			widenSamples(picture)
		}
		return picture, err
	}
	if colour := header[colourAt]; colour&withAlpha == 0 && !keyed && header[depthAt] <= 8 && header[interlaceAt] == 0 {
		stream.Coding, stream.Components, stream.Depth = CodingPNG, int(samples), int(header[depthAt])
		if colour != indexed {
			stream.Palette = nil
		}
		p.stream = func() Stream { return stream }
	}
	return p, nil
}

func afterPNG(data []byte) []byte {
	for rest := data[len(pngSignature):]; len(rest) >= pngFraming; {
		size, name := binary.BigEndian.Uint32(rest), string(rest[4:8])
		if int64(size) > int64(len(rest)-pngFraming) {
			break
		}
		if rest = rest[pngFraming+int(size):]; name == "IEND" {
			return rest
		}
	}
	return nil
}

// narrowBits is the most that a 16-bit picture uses if its values were never scaled.
const narrowBits = 12

// widenSamples mends a 16-bit picture whose values were stored as they came from 8 to 12 bits, and so is
// all but black. Its colours, and its alpha, are each shifted up to fill the 16.
func widenSamples(picture image.Image) {
	switch p := picture.(type) {
	case *image.Gray16:
		widen(p.Pix, 1, 0, 1)
	case *image.RGBA64: // which has no transparency
		widen(p.Pix, 4, 0, 3)
	case *image.NRGBA64:
		widen(p.Pix, 4, 0, 3)
		widen(p.Pix, 4, 3, 4)
	}
}

// widen takes the channels from first up to end, of pixels that have big-endian samples.
func widen(pix []byte, channels, first, end int) {
	var used uint16
	for pixel := pix; len(pixel) > 0; pixel = pixel[2*channels:] {
		for c := first; c < end; c++ {
			used |= binary.BigEndian.Uint16(pixel[2*c:])
		}
		if used>>narrowBits != 0 {
			return
		}
	}
	shift := 16 - max(bits.Len16(used), 8)
	for pixel := pix; len(pixel) > 0; pixel = pixel[2*channels:] {
		for c := first; c < end; c++ {
			binary.BigEndian.PutUint16(pixel[2*c:], binary.BigEndian.Uint16(pixel[2*c:])<<shift)
		}
	}
}
