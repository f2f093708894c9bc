package jpeg

import (
	"bytes"
	"context"
	"errors"
	"image"
	"io"
	"slices"

	"github.com/tholepin/thole/internal/base/memory"
	"github.com/tholepin/thole/internal/kernel"
)

var errScan = errors.New("a scan's header is malformed")

// scan reads one scan after another.
type scan struct {
	*File
	// alone says that this scan gives the whole picture, which is then transformed row by row.
	alone bool
	parts []part
	// A progressive scan has the coefficients from first to last, and of those the bits from shift up,
	// or if it refines them, that bit alone.
	first, last int
	shift       uint8
	refines     bool

	bitstream
	// skips counts the blocks to come that have no new coefficient in this scan.
	skips int
}

// part is a component of a scan.
type part struct {
	*component
	dc, ac table
	// level is the DC coefficient of the block before.
	level int16
}

// begin reads the scan's header.
func (s *scan) begin() error {
	header := s.scan
	if len(header) < 6 || len(header) != 4+2*int(header[0]) {
		return errScan
	}
	band := header[len(header)-3:]
	s.first, s.last, s.shift, s.refines = 0, kernel.BlockLen-1, 0, false
	if s.progressive {
		s.first, s.last, s.shift, s.refines = int(band[0]), int(band[1]), band[2]&15, band[2]>>4 != 0
		if s.first > s.last || s.last >= kernel.BlockLen || s.first == 0 && s.last != 0 || s.first > 0 && header[0] > 1 {
			return errScan
		}
	}
	s.parts = slices.Grow(s.parts[:0], len(s.components))
	for fields := range slices.Chunk(header[1:len(header)-3], 2) {
		if err := s.addPart(fields[0], fields[1]>>4, fields[1]&15); err != nil {
			return err
		}
	}
	return nil
}

// addPart takes the first component of that id that is not taken, as some encoders give all the same.
func (s *scan) addPart(id, dcSlot, acSlot byte) (err error) {
	for i := range s.components {
		c := &s.components[i]
		if c.id != id || slices.ContainsFunc(s.parts, func(p part) bool { return p.component == c }) {
			continue
		}
		if c.quant == nil {
			if c.quant = s.quant[c.quantSlot]; c.quant == nil {
				return errors.New("a quantisation table is missing")
			}
		}
		s.parts = append(s.parts, part{component: c})
		p := &s.parts[len(s.parts)-1]
		if s.first == 0 && !s.refines {
			err = s.buildTable(&p.dc, 0, dcSlot)
		}
		if s.last > 0 && err == nil {
			err = s.buildTable(&p.ac, 1, acSlot)
		}
		return err
	}
	return errScan
}

func (s *scan) buildTable(t *table, class int, slot byte) error {
	if int(slot) >= len(s.huffman[class]) {
		return errScan
	}
	definition := s.huffman[class][slot]
	if definition == nil {
		definition = standard[class][slot]
	}
	if definition == nil {
		return errors.New("a Huffman table is missing")
	}
	return t.build(definition)
}

// read decodes the scan's data. With one component, a unit is a block, and none lies wholly outside the picture.
func (s *scan) read(ctx context.Context, kernels *kernel.Table) error {
	units := s.units
	if factor := s.parts[0].factor; len(s.parts) == 1 {
		units = image.Pt(memory.CeilDiv(s.Width*factor.X, 8*s.largest.X), memory.CeilDiv(s.Height*factor.Y, 8*s.largest.Y))
	}
	s.restart()
	left, restarts := s.interval, byte(0)
	for y := range units.Y {
		if err := ctx.Err(); err != nil {
			return err
		}
		row := y
		if s.alone {
			row = 0
		}
		for x := range units.X {
			if s.interval > 0 && left == 0 {
				if marker := s.nextMarker(); marker == markerEnd {
					return io.ErrUnexpectedEOF
				} else if marker != markerRestart+restarts%8 {
					return errors.New("a restart marker is missing")
				}
				s.restart()
				left, restarts = s.interval, restarts+1
			}
			left--
			if err := s.readUnit(x, row); err != nil {
				return err
			}
		}
		if s.alone {
			s.transform(kernels, y, 0)
			for i := range s.parts {
				clear(s.parts[i].coefficients)
			}
		}
	}
	return nil
}

func (s *scan) readUnit(x, y int) error {
	for i := range s.parts {
		p, factor := &s.parts[i], image.Pt(1, 1)
		if len(s.parts) > 1 {
			factor = p.factor
		}
		for row := y * factor.Y; row < (y+1)*factor.Y; row++ {
			for col := x * factor.X; col < (x+1)*factor.X; col++ {
				valid := s.readBlock(p, row*p.across+col)
				switch {
				case s.position > s.length || !valid && s.position+longestCode > s.length:
					return io.ErrUnexpectedEOF
				case !valid:
					return errors.New("its pixels are corrupt")
				}
			}
		}
	}
	return nil
}

// restart takes the data up to the next marker, without the zero that follows each 0xff in it.
func (s *scan) restart() {
	data := slices.Grow(s.data[:0], len(s.rest)+longestBlock)
	for {
		end := bytes.IndexByte(s.rest, 0xff)
		if end < 0 {
			end = len(s.rest)
		}
		data, s.rest = append(data, s.rest[:end]...), s.rest[end:]
		after := 1
		for after < len(s.rest) && s.rest[after] == 0xff {
			after++
		}
		if after >= len(s.rest) || s.rest[after] != 0 {
			break
		}
		data, s.rest = append(data, 0xff), s.rest[after+1:]
	}
	s.bitstream, s.skips = newBitstream(data), 0
	for i := range s.parts {
		s.parts[i].level = 0
	}
}
