package imagefile

import (
	"bytes"
	"encoding/binary"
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
	config, err := png.DecodeConfig(concatenate(essential...))
	if err != nil {
		return p, err
	}
	const depthAt, colourAt = 16, 17 // in the IHDR chunk, which has been checked
	header := essential[1]
	samples := [...]int64{0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[header[colourAt]]
	p.width, p.height = config.Width, config.Height
	p.capacity = compressed * deflateRatio * 8 / (samples * int64(header[depthAt]))
	p.decode = func() (image.Image, error) { return png.Decode(concatenate(essential...)) }
	return p, nil
}

// concatenate reads the parts in turn, without copying them.
func concatenate(parts ...[]byte) io.Reader {
	readers := make([]io.Reader, len(parts))
	for i, part := range parts {
		readers[i] = bytes.NewReader(part)
	}
	return io.MultiReader(readers...)
}
