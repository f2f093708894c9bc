package decode

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"image"
	"io"
	"iter"
	"math"
	"slices"

	"golang.org/x/image/webp"
)

const (
	riffHeader   = 12
	chunkHeader  = 8
	frameHeader  = 16 // of an ANMF chunk: x/2, y/2, width-1 and height-1 in 3 bytes each, then timing
	webpHasAlpha = 0x10
)

func openWebP(data []byte) (page, error) {
	config, err := webp.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return page{}, err
	}
	// A lossless picture of one colour takes a few bytes at any size.
	p := page{width: config.Width, height: config.Height, capacity: math.MaxInt64}
	var frame []byte
	for name, body := range riffChunks(data[riffHeader:]) {
		switch {
		case name == "EXIF":
			p.orientation = exifOrientation(body)
		case name == "ANMF" && frame == nil:
			frame = body
		case name == "ANMF":
			p.animated = true
		}
	}
	p.decode = func(ctx context.Context) (image.Image, error) {
		if frame != nil {
			return decodeWebPFrame(ctx, frame, p.width, p.height)
		}
		return decodeWebP(newReader(ctx, data))
	}
	return p, nil
}

func afterWebP(data []byte) []byte {
	return data[min(chunkHeader+int64(binary.LittleEndian.Uint32(data[4:])), int64(len(data))):]
}

// riffChunks yields the name and body of each whole chunk.
func riffChunks(data []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for len(data) >= chunkHeader {
			size, body := binary.LittleEndian.Uint32(data[4:]), data[chunkHeader:]
			if int64(size) > int64(len(body)) || !yield(string(data[:4]), body[:size]) {
				return
			}
			data = body[min(int(size+size%2), len(body)):]
		}
	}
}

// decodeWebPFrame dresses a frame of an animation as a still picture, the only kind that the decoder knows.
func decodeWebPFrame(ctx context.Context, frame []byte, width, height int) (image.Image, error) {
	if len(frame) < frameHeader {
		return nil, io.ErrUnexpectedEOF
	}
	field := func(i int) int { return int(binary.LittleEndian.Uint32(frame[3*i:]) & 0xffffff) }
	at, chunks := image.Pt(2*field(0), 2*field(1)), frame[frameHeader:]
	if at.X+field(2) >= width || at.Y+field(3) >= height {
		return nil, errors.New("its first frame lies outside the picture")
	}
	var flags byte
	if bytes.HasPrefix(chunks, []byte("ALPH")) {
		flags = webpHasAlpha
	}
	extended := slices.Concat([]byte("WEBPVP8X\x0a\x00\x00\x00"), []byte{flags, 0, 0, 0}, frame[6:12])
	riff := binary.LittleEndian.AppendUint32([]byte("RIFF"), uint32(len(extended)+len(chunks)))
	still, err := decodeWebP(newReader(ctx, riff, extended, chunks))
	if err != nil {
		return nil, err
	}
	return onCanvas(still, at, width, height), nil
}

// decodeWebP corrects the decoder's lossy pictures. Their samples have the range of video, in which black
// is 16 and white 235, whereas [image.YCbCr] has the full range of JPEG.
func decodeWebP(r io.Reader) (image.Image, error) {
	decoded, err := webp.Decode(r)
	planes, lossy := decoded.(*image.YCbCr)
	if translucent, ok := decoded.(*image.NYCbCrA); ok {
		planes, lossy = &translucent.YCbCr, true
	}
	if lossy {
		stretch(planes.Y, 16, 0, 219)
		stretch(planes.Cb, 128, 128, 224)
		stretch(planes.Cr, 128, 128, 224)
	}
	return decoded, err
}

// stretch maps the value from onto the value to, and widens span steps to 255.
func stretch(plane []byte, from, to, span float64) {
	var table [256]byte
	for i := range table {
		table[i] = byte(min(max(math.Round((float64(i)-from)*255/span+to), 0), 255))
	}
	for i, sample := range plane {
		plane[i] = table[sample]
	}
}
