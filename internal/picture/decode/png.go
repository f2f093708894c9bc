package decode

import (
	"context"
	"encoding/binary"
	"errors"
	"image"
	"image/png"
	"io"
)

const pngSignature = "\x89PNG\r\n\x1a\n"

// openPNG gives the decoder only the chunks that make up the picture, so that, as with libpng, a wrong
// checksum on metadata or a missing end marker does no harm.
func openPNG(data []byte) (page, error) {
	const (
		framing      = 12 // a chunk's length, name and checksum
		end          = "\x00\x00\x00\x00IEND\xae\x42\x60\x82"
		deflateRatio = 1032
	)
	var p page
	var compressed int64
	essential := [][]byte{[]byte(pngSignature)}
	for rest := data[len(pngSignature):]; len(rest) >= framing; {
		size, name := binary.BigEndian.Uint32(rest), string(rest[4:8])
		if int64(size) > int64(len(rest)-framing) || name == "IEND" {
			break
		}
		chunk := rest[:framing+int(size)]
		rest = rest[len(chunk):]
		switch name {
		case "CgBI":
			return p, unsupported("PNG in Apple's CgBI variety")
		case "eXIf":
			p.orientation = exifOrientation(chunk[8:][:size])
		case "IDAT":
			compressed += int64(size)
			fallthrough
		case "IHDR", "PLTE", "tRNS":
			essential = append(essential, chunk)
		}
	}
	if compressed == 0 {
		return p, io.ErrUnexpectedEOF
	}
	essential = append(essential, []byte(end))
	const widthAt, heightAt, depthAt, colourAt = 8, 12, 16, 17 // in the IHDR chunk
	header := essential[1]
	// Where int has 32 bits, package png refuses a huge size as unsupported. The limit says it better.
	_, err := png.DecodeConfig(newReader(context.Background(), nil, essential...))
	if err != nil && !errors.Is(err, png.UnsupportedError("dimension overflow")) {
		return p, err
	}
	samples := max(map[byte]int64{2: 3, 4: 2, 6: 4}[header[colourAt]], 1)
	p.width, p.height = int(binary.BigEndian.Uint32(header[widthAt:])), int(binary.BigEndian.Uint32(header[heightAt:]))
	p.capacity = compressed * deflateRatio * 8 / max(samples*int64(header[depthAt]), 1)
	p.decode = func(ctx context.Context) (image.Image, error) { return png.Decode(newReader(ctx, nil, essential...)) }
	return p, nil
}
