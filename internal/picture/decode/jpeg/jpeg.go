// Package jpeg decodes baseline and progressive JPEG files into the samples that libjpeg gives. Package
// image/jpeg is several times slower, and rounds otherwise, which can move a box or tip a character.
package jpeg

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"io"
	"slices"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
)

// Each marker follows a byte of 0xff.
const (
	markerTemporary   = 0x01
	markerBaseline    = 0xc0
	markerProgressive = 0xc2
	markerHuffman     = 0xc4
	markerArithmetic  = 0xc9 // and the markers after it
	markerLastFrame   = 0xcf
	markerRestart     = 0xd0 // and the seven after it
	markerEnd         = 0xd9
	markerScan        = 0xda
	markerQuant       = 0xdb
	markerInterval    = 0xdd
	markerJFIF        = 0xe0
	markerEXIF        = 0xe1
	markerMultiple    = 0xe2
	markerAdobe       = 0xee
)

// maxScans is far above an encoder's dozen. Each scan visits every block, and can take a few bytes.
const maxScans = 256

// UnsupportedError names a variety of JPEG that is not implemented.
type UnsupportedError string

func (e UnsupportedError) Error() string { return "JPEG with " + string(e) }

// File is a JPEG whose header has been read.
type File struct {
	Width, Height int
	// EXIF is the first segment of that kind, or nil.
	EXIF []byte
	// DPI is the resolution that JFIF gives, across and down, or zeros.
	DPI [2]float64
	// MPF is the index of the pictures that belong to this one, such as a gain map, or nil.
	MPF []byte
	// IsContainer says that all that follows the picture belongs to it, as in Google's portraits.
	IsContainer bool
	// Untransformed says that the components are RGB or CMYK, unless an Adobe segment says otherwise.
	Untransformed bool

	rest []byte
	// scan is the header of the scan that rest starts with, or nil after the last.
	scan []byte

	components  []component
	progressive bool
	// units is the picture's size in units of coding, and largest the most blocks that a component has in one.
	units, largest image.Point
	jfif           bool
	adobe          []byte

	quant [4]*block
	// huffman has the definitions of the tables for DC coefficients, and of those for AC.
	huffman  [2][4][]byte
	interval int
}

type block = [kernel.BlockLen]int16

// component is one plane of the picture.
type component struct {
	id, quantSlot byte
	// factor is its blocks in a unit of coding, and across those in a row of units.
	factor image.Point
	across int
	// quant is set by its first scan.
	quant *block
	// coefficients has all rows of blocks, or those of one row of units if one scan gives the picture.
	coefficients []int16
	// nonzero has a bit for each AC coefficient of those blocks, in the order of the file.
	nonzero []uint64
	samples []byte
}

// Open reads the header of data, which starts with JPEG's signature. A file that is cut short gives
// [io.ErrUnexpectedEOF], here or from Decode.
func Open(data []byte) (*File, error) {
	f := &File{rest: data}
	err := f.findScan()
	if f.components == nil && (err == nil || errors.Is(err, io.ErrUnexpectedEOF)) {
		err = errors.New("the file ends, or its pixels start, before it gives its size")
	}
	return f, err
}

// Decode returns the picture, once. The caller has checked that its size is positive and affordable.
// A progressive file may end between two scans. When ctx ends, Decode stops within a row of blocks.
func (f *File) Decode(ctx context.Context) (image.Image, error) {
	kernels := kernel.Default()
	unscanned := func() bool {
		return slices.ContainsFunc(f.components, func(c component) bool { return c.quant == nil })
	}
	s := scan{File: f}
	for count := 0; f.scan != nil; count++ {
		if count == maxScans {
			return nil, UnsupportedError(fmt.Sprintf("more than %d scans", maxScans))
		}
		if err := s.begin(); err != nil {
			return nil, err
		}
		if count == 0 {
			s.alone = !f.progressive && !unscanned()
			f.allocate(s.alone)
		}
		if err := s.read(ctx, kernels); err != nil {
			return nil, err
		}
		if !f.progressive && !unscanned() {
			break
		}
		if err := f.findScan(); err != nil {
			return nil, err
		}
	}
	if unscanned() {
		return nil, io.ErrUnexpectedEOF
	}
	for row := 0; !s.alone && row < f.units.Y; row++ {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		f.transform(kernels, row, row)
	}
	return f.picture(ctx, kernels)
}

func (f *File) allocate(oneRow bool) {
	for i := range f.components {
		c := &f.components[i]
		rows, row := f.units.Y, c.factor.Y*c.across*kernel.BlockLen
		c.samples = make([]byte, rows*row)
		if oneRow {
			rows = 1
		}
		c.coefficients, c.nonzero = make([]int16, rows*row), make([]uint64, rows*row/kernel.BlockLen)
	}
}

// transform makes a row of units of samples from a row of units of coefficients.
func (f *File) transform(kernels *kernel.Table, to, from int) {
	for i := range f.components {
		c := &f.components[i]
		row := c.across * kernel.BlockLen
		for y := range c.factor.Y {
			kernels.InverseDCT(kernel.InverseDCT{
				Dst: c.samples[(to*c.factor.Y+y)*row:], Src: c.coefficients[(from*c.factor.Y+y)*row:], Quant: c.quant[:],
				Blocks: c.across, DstRow: 8 * c.across,
			})
		}
	}
}

// nextMarker moves past the next marker, and any stray bytes before it. The data's end is markerEnd.
func (f *File) nextMarker() byte {
	for {
		_, f.rest, _ = bytes.Cut(f.rest, []byte{0xff})
		if len(f.rest) == 0 {
			return markerEnd
		}
		if marker := f.rest[0]; marker != 0 && marker != 0xff {
			f.rest = f.rest[1:]
			return marker
		}
	}
}

// After returns what follows the end marker of the JPEG that data starts with.
func After(data []byte) []byte {
	f := File{rest: data[2:]}
	for marker := f.nextMarker(); marker != markerEnd && len(f.rest) >= 2; marker = f.nextMarker() {
		if hasBody(marker) {
			f.rest = f.rest[min(int(binary.BigEndian.Uint16(f.rest)), len(f.rest)):]
		}
	}
	return f.rest
}

func hasBody(marker byte) bool {
	return marker != markerTemporary && (marker < markerRestart || marker > markerEnd)
}

// findScan reads the segments up to the next scan's data.
func (f *File) findScan() error {
	for f.scan = nil; f.scan == nil; {
		marker := f.nextMarker()
		switch {
		case marker == markerEnd:
			return nil
		case !hasBody(marker):
			continue
		case len(f.rest) < 2 || int(binary.BigEndian.Uint16(f.rest)) > len(f.rest):
			return io.ErrUnexpectedEOF
		}
		size := max(int(binary.BigEndian.Uint16(f.rest)), 2)
		body := f.rest[2:size]
		f.rest = f.rest[size:]
		if err := f.readSegment(marker, body); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) readSegment(marker byte, body []byte) error {
	switch {
	case marker == markerScan:
		f.scan = body
	case marker == markerQuant:
		return f.readQuant(body)
	case marker == markerHuffman:
		return f.readHuffman(body)
	case marker == markerInterval && len(body) >= 2:
		f.interval = int(binary.BigEndian.Uint16(body))
	case marker == markerJFIF && bytes.HasPrefix(body, []byte("JFIF\x00")):
		f.jfif = true
		if len(body) >= 12 {
			unit := map[byte]float64{1: 1, 2: 2.54}[body[7]] // inches or centimetres
			f.DPI = [2]float64{unit * float64(binary.BigEndian.Uint16(body[8:])), unit * float64(binary.BigEndian.Uint16(body[10:]))}
		}
	case marker == markerMultiple && bytes.HasPrefix(body, []byte("MPF\x00")):
		f.MPF = body[4:]
	case marker == markerEXIF && bytes.Contains(body, []byte("ns.google.com/photos/")):
		f.IsContainer = true
	case marker == markerEXIF && f.EXIF == nil && bytes.HasPrefix(body, []byte("Exif\x00\x00")):
		f.EXIF = body
	case marker == markerAdobe && len(body) >= 12 && bytes.HasPrefix(body, []byte("Adobe")):
		f.adobe = body
	case marker < markerBaseline || marker > markerLastFrame:
	case marker >= markerArithmetic:
		return UnsupportedError("arithmetic coding")
	case marker > markerProgressive:
		return UnsupportedError("lossless or hierarchical coding")
	default:
		f.progressive = marker == markerProgressive
		return f.readFrame(body)
	}
	return nil
}

func (f *File) readQuant(body []byte) error {
	for len(body) > 0 {
		size, slot := int(body[0]>>4)+1, int(body[0]&15)
		if size > 2 || slot >= len(f.quant) || len(body) <= size*kernel.BlockLen {
			return errors.New("a quantisation table is malformed")
		}
		table := new(block)
		for k, at := range zigzag {
			for _, b := range body[1+k*size:][:size] {
				table[at] = table[at]<<8 | int16(b)
			}
		}
		f.quant[slot], body = table, body[1+size*kernel.BlockLen:]
	}
	return nil
}

func (f *File) readFrame(body []byte) error {
	const header, each = 6, 3
	switch {
	case f.components != nil:
		return errors.New("it has two frames")
	case len(body) < header || len(body) != header+each*int(body[5]):
		return errors.New("its frame's header is malformed")
	case body[0] != 8:
		return UnsupportedError(fmt.Sprintf("%d-bit samples", body[0]))
	case body[5] != 1 && body[5] != 3 && body[5] != 4:
		return UnsupportedError(fmt.Sprintf("%d components", body[5]))
	}
	f.Height, f.Width = int(binary.BigEndian.Uint16(body[1:])), int(binary.BigEndian.Uint16(body[3:]))
	for fields := range slices.Chunk(body[header:], each) {
		factor := image.Pt(int(fields[1]>>4), int(fields[1]&15))
		if !factor.In(image.Rect(1, 1, 5, 5)) || int(fields[2]) >= len(f.quant) {
			return errors.New("a component is malformed")
		}
		if body[5] == 1 { // A lone component is never interleaved.
			factor = image.Pt(1, 1)
		}
		f.largest = image.Pt(max(f.largest.X, factor.X), max(f.largest.Y, factor.Y))
		f.components = append(f.components, component{id: fields[0], quantSlot: fields[2], factor: factor})
	}
	f.units = image.Pt(memory.CeilDiv(f.Width, 8*f.largest.X), memory.CeilDiv(f.Height, 8*f.largest.Y))
	for i := range f.components {
		c := &f.components[i]
		if c.across = f.units.X * c.factor.X; f.largest.X%c.factor.X != 0 || f.largest.Y%c.factor.Y != 0 {
			return UnsupportedError("subsampling by a fraction")
		}
	}
	return nil
}
