package imagefile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"iter"
	"sync"
)

// JPEG's markers, each of which follows a byte of 0xff.
const (
	markerBaseline    = 0xc0
	markerProgressive = 0xc2
	markerHuffman     = 0xc4
	markerArithmetic  = 0xc9 // and the frame markers after it
	markerLastFrame   = 0xcf
	markerRestart     = 0xd0
	markerEnd         = 0xd9
	markerScan        = 0xda
	markerEXIF        = 0xe1
	markerAdobe       = 0xee

	segmentHeader = 4 // the marker and a length
)

// untransformed is Adobe's segment that declares the components to be RGB or CMYK, not YCbCr.
var untransformed = []byte("\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00")

// openJPEG supplies what libjpeg assumes and Go's decoder demands: the end marker, the standard Huffman
// tables that webcams leave out, and the colour space of four components.
func openJPEG(data []byte) (page, error) { return openJPEGStream(data, false) }

// openJPEGStream is told if the components are known to be RGB.
func openJPEGStream(data []byte, rgb bool) (page, error) {
	const pixelsPerBit = 64 // a block takes at least a bit
	p := page{capacity: int64(len(data)) * 8 * pixelsPerBit}
	var components byte
	var hasTables, hasAdobe bool
	for marker, segment := range jpegSegments(data) {
		switch body := segment[segmentHeader:]; {
		case marker == markerHuffman:
			hasTables = true
		case marker == markerAdobe:
			hasAdobe = true
		case marker == markerEXIF && p.orientation == 0 && bytes.HasPrefix(body, exifPrefix):
			p.orientation = exifOrientation(body)
		case marker < markerBaseline || marker > markerLastFrame || len(body) < 6 || components != 0:
		case marker >= markerArithmetic:
			return p, unsupported("JPEG with arithmetic coding")
		case marker > markerProgressive:
			return p, unsupported("lossless or hierarchical JPEG")
		case body[0] != 8:
			return p, unsupported(fmt.Sprintf("JPEG with %d-bit samples", body[0]))
		default:
			p.height, p.width = int(binary.BigEndian.Uint16(body[1:])), int(binary.BigEndian.Uint16(body[3:]))
			components = body[5]
		}
	}
	if components == 0 {
		return p, errors.New("the file ends, or its pixels start, before it gives its size")
	}
	parts := [][]byte{data[:2]}
	if !hasTables {
		parts = append(parts, standardHuffmanTables())
	}
	if !hasAdobe && (rgb || components == 4) {
		parts = append(parts, untransformed)
	}
	end := []byte{0xff, markerEnd}
	parts = append(parts, data[2:], end)
	p.decode = func() (image.Image, error) {
		decoded, err := jpeg.Decode(concatenate(parts...))
		var variety jpeg.UnsupportedError
		switch {
		case errors.As(err, &variety):
			return nil, unsupported("JPEG feature: " + string(variety))
		case err != nil && bytes.LastIndex(data, end) < bytes.LastIndex(data, []byte{0xff, markerScan}):
			return nil, io.ErrUnexpectedEOF
		}
		return decoded, err
	}
	return p, nil
}

// jpegSegments yields each whole segment before the first scan, with its header. It skips stray bytes, as
// the decoder does.
func jpegSegments(data []byte) iter.Seq2[byte, []byte] {
	return func(yield func(byte, []byte) bool) {
		for len(data) >= segmentHeader {
			marker, size := data[1], 2+int(binary.BigEndian.Uint16(data[2:]))
			switch {
			case data[0] != 0xff || marker == 0xff || marker == 0 || marker >= markerRestart && marker < markerEnd:
				size = 1
			case marker == markerScan || marker == markerEnd || size < segmentHeader || size > len(data):
				return
			case !yield(marker, data[:size]):
				return
			}
			data = data[size:]
		}
	}
}

// standardHuffmanTables returns the tables of the standard's annex K, which Go's encoder always writes.
var standardHuffmanTables = sync.OnceValue(func() (tables []byte) {
	var sample bytes.Buffer
	_ = jpeg.Encode(&sample, image.NewRGBA(image.Rect(0, 0, 1, 1)), nil) // A buffer cannot fail.
	for marker, segment := range jpegSegments(sample.Bytes()) {
		if marker == markerHuffman {
			tables = append(tables, segment...)
		}
	}
	return tables
})
