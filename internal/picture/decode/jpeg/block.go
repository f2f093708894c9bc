package jpeg

import (
	"encoding/binary"
	"math/bits"

	"github.com/tholepin/thole/internal/kernel"
)

// zigzag has the place in a block of each coefficient, in the order of the file.
var zigzag = func() (order [kernel.BlockLen]uint8) {
	k := 0
	for diagonal := range 15 {
		for step := max(diagonal-7, 0); step <= min(diagonal, 7); step++ {
			v, u := step, diagonal-step
			if diagonal%2 == 0 {
				v, u = u, v
			}
			order[k] = uint8(kernel.CoefficientIndex(v, u))
			k++
		}
	}
	return order
}()

// at returns coefficient k of a block. The remainders spare the checks of bounds.
func at(b *block, k int) *int16 { return &b[zigzag[uint(k)%kernel.BlockLen]%kernel.BlockLen] }

// longestBlock bounds the bytes that reading a block can touch.
const longestBlock = kernel.BlockLen*(longestCode+16)/8 + 8

// bitstream is coded data. A block may be read past its end, which is checked afterwards.
type bitstream struct {
	data             []byte
	position, length uint64 // in bits
}

func newBitstream(data []byte) bitstream {
	return bitstream{data: append(data, make([]byte, longestBlock)...), length: 8 * uint64(len(data))}
}

// peek returns the 57 bits or more from a position on, at the top of the result.
func peek(data []byte, position uint64) uint64 {
	return binary.BigEndian.Uint64(data[position/8:position/8+8]) << (position % 8)
}

func (s *bitstream) take(count uint8) int {
	window := peek(s.data, s.position)
	s.position += uint64(count)
	return int(window >> (64 - count))
}

// signed returns the number that the top size bits stand for: itself if the first is 1, and otherwise negative.
func signed(window uint64, size uint8) int16 {
	size %= 16
	return int16(window>>1>>(63-size)) + ^int16(int64(window)>>63)&(1-1<<size)
}

// readBlock reads block i of the component's coefficients, and reports whether the data is valid.
func (s *scan) readBlock(p *part, i int) bool {
	b, nonzero := (*block)(p.coefficients[i*kernel.BlockLen:]), &p.nonzero[i]
	switch {
	case s.first == 0 && s.refines:
		*at(b, 0) |= int16(s.take(1)) << s.shift
		return true
	case s.first == 0:
		window := peek(s.data, s.position)
		c := p.dc.find(window)
		if c.length == 0 || c.symbol > 15 {
			return false
		}
		s.position += uint64(c.length + c.symbol)
		p.level += signed(window<<c.length, c.symbol)
		*at(b, 0) = p.level << s.shift
		return s.progressive || s.readBand(&p.ac, b, nonzero)
	case s.refines:
		return s.refineBand(&p.ac, b, nonzero)
	case s.skips > 0:
		s.skips--
		return true
	}
	return s.readBand(&p.ac, b, nonzero)
}

// An AC coefficient's symbol is the zeros before it and its size, in four bits each. With no size it is
// zerosOnly + 1 zeros, or else ends the block and, in a progressive scan, counts further empty blocks.
const zerosOnly = 15

func (s *scan) readBand(t *table, b *block, nonzero *uint64) bool {
	data, position, shift := s.data, s.position, s.shift%16
	for k, last := max(s.first, 1), s.last; k <= last; k++ {
		window := peek(data, position)
		c := t.find(window)
		zeros, size := c.symbol>>4, c.symbol&15
		position += uint64(c.length + size)
		if size == 0 && zeros != zerosOnly {
			if s.position = position; s.progressive {
				s.skips = 1<<zeros + s.take(zeros) - 1
			}
			return c.length != 0
		}
		if k += int(zeros); k <= last {
			*at(b, k) = signed(window<<(c.length%64), size) << shift
			*nonzero |= uint64(min(size, 1)) << (k % kernel.BlockLen)
		}
	}
	s.position = position
	return true
}

// refineBand adds a bit to the coefficients that are not zero, which the counts of zeros pass over.
func (s *scan) refineBand(t *table, b *block, nonzero *uint64) bool {
	k := s.first
	for ; k <= s.last && s.skips == 0; k++ {
		c := t.find(peek(s.data, s.position))
		zeros, size := c.symbol>>4, c.symbol&15
		if c.length == 0 || size > 1 {
			return false
		}
		s.position += uint64(c.length)
		if size == 0 && zeros != zerosOnly {
			s.skips = 1<<zeros + s.take(zeros)
			break
		}
		value := int16(2*s.take(size)-int(size)) << s.shift
		if k = s.refinePast(b, *nonzero, k, int(zeros)); k <= s.last {
			*at(b, k) = value
			*nonzero |= uint64(size) << k
		}
	}
	if s.skips > 0 {
		s.refine(b, *nonzero, k, s.last+1)
		s.skips--
	}
	return true
}

// refinePast refines from coefficient k on until it has passed so many zeros, and returns the next zero.
func (s *scan) refinePast(b *block, nonzero uint64, k, zeros int) int {
	places := ^nonzero >> k << k
	for range zeros {
		places &= places - 1
	}
	next := min(bits.TrailingZeros64(places), s.last+1)
	s.refine(b, nonzero, k, next)
	return next
}

// refine gives a bit to each coefficient from k up to end that is not zero.
func (s *scan) refine(b *block, nonzero uint64, k, end int) {
	for places := nonzero >> k << k & (1<<end - 1); places != 0; places &= places - 1 {
		coefficient := at(b, bits.TrailingZeros64(places))
		*coefficient += int16(s.take(1)) << s.shift * (*coefficient>>15 | 1)
	}
}
