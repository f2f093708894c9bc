package decode

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"image"
	"io"
	"math"
	"math/bits"

	"github.com/tholepin/thole/internal/picture/raster"
)

const pnmSpace = " \t\r\n\v\f"

// A portableMap is a PBM, PGM or PPM file, whose samples are decimal text (P1 to P3) or binary (P4 to P6).
type portableMap struct {
	width, height, channels, white int
	bilevel, text                  bool
	// rest starts at the next sample.
	rest []byte
}

// isPNM tells a picture from a text that starts with P1 or the like.
func isPNM(data []byte) bool {
	m := portableMap{rest: data[2:]}
	m.skipSpace()
	return len(m.rest) < len(data)-2 && len(m.rest) > 0 && '0' <= m.rest[0] && m.rest[0] <= '9'
}

func readPNMHeader(data []byte) (m portableMap, err error) {
	kind := int(data[1] - '1')
	m = portableMap{channels: []int{1, 1, 3}[kind%3], white: 1, bilevel: kind%3 == 0, text: kind < 3, rest: data[2:]}
	fields := []*int{&m.width, &m.height, &m.white}
	if m.bilevel {
		fields = fields[:2]
	}
	for _, field := range fields {
		if *field, err = m.number(math.MaxInt); err != nil {
			return m, err
		}
	}
	if m.white < 1 || m.white > math.MaxUint16 {
		return m, errors.New("its greatest value is not from 1 to 65535")
	}
	if m.text {
		return m, nil
	}
	// One byte of space ends the header. Two do where Windows wrote CRLF, if the samples then fill the file.
	if bytes.HasPrefix(m.rest, []byte("\r\n")) && int64(len(m.rest)-2) == m.rowBytes()*int64(m.height) {
		m.rest = m.rest[1:]
	}
	m.rest = m.rest[min(1, len(m.rest)):]
	return m, nil
}

func openPNM(data []byte) (page, error) {
	m, err := readPNMHeader(data)
	p := page{width: m.width, height: m.height, capacity: int64(len(m.rest)) / int64(m.channels), decode: m.decode}
	if m.bilevel && !m.text {
		p.capacity *= 8
	}
	return p, err
}

func afterPNM(data []byte) []byte {
	m, _ := readPNMHeader(data)
	if !m.text {
		m.rest = m.rest[min(m.rowBytes()*int64(m.height), int64(len(m.rest))):]
	}
	for left := m.width * m.height * m.channels; m.text && left > 0; left-- {
		if _, err := m.textSample(); err != nil {
			return nil
		}
	}
	m.skipSpace()
	return m.rest
}

func (m *portableMap) rowBytes() int64 {
	switch samples := int64(m.width) * int64(m.channels); {
	case m.bilevel:
		return (samples + 7) / 8
	case m.white > math.MaxUint8:
		return 2 * samples
	default:
		return samples
	}
}

// skipSpace skips comments too.
func (m *portableMap) skipSpace() {
	for m.rest = bytes.TrimLeft(m.rest, pnmSpace); len(m.rest) > 0 && m.rest[0] == '#'; m.rest = bytes.TrimLeft(m.rest, pnmSpace) {
		for len(m.rest) > 0 && m.rest[0] != '\n' && m.rest[0] != '\r' {
			m.rest = m.rest[1:]
		}
	}
}

// number reads one of at most so many digits.
func (m *portableMap) number(digits int) (int, error) {
	if m.skipSpace(); len(m.rest) == 0 {
		return 0, io.ErrUnexpectedEOF
	}
	var value int64
	n := 0
	for ; n < min(digits, len(m.rest)) && '0' <= m.rest[n] && m.rest[n] <= '9'; n++ {
		value = min(10*value+int64(m.rest[n]-'0'), math.MaxInt32)
	}
	if n == 0 {
		return 0, errors.New("it has something else where a number should be")
	}
	m.rest = m.rest[n:]
	return int(value), nil
}

func (m *portableMap) textSample() (int, error) {
	if m.bilevel { // Bits need no space between them.
		return m.number(1)
	}
	return m.number(math.MaxInt)
}

func (m *portableMap) decode(ctx context.Context) (image.Image, error) {
	// A value above the greatest is taken as that.
	levels := make([]byte, m.white+1)
	white := m.usedWhite()
	for value := range levels {
		levels[value] = byte((min(value, white)*0xff + white/2) / white)
	}
	if m.bilevel {
		levels = []byte{0xff, 0}
	}
	stride := m.width * m.channels
	pix := make([]byte, stride*m.height)
	for y := range m.height {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := m.readRow(pix[y*stride:][:stride], levels); err != nil {
			return nil, err
		}
	}
	if m.channels == 1 {
		return &image.Gray{Pix: pix, Stride: stride, Rect: image.Rect(0, 0, m.width, m.height)}, nil
	}
	return &raster.RGB{Pix: pix, Width: m.width, Height: m.height, Stride: stride}, nil
}

// usedWhite mends a 16-bit picture that holds fewer bits, as [widenSamples] does.
func (m *portableMap) usedWhite() int {
	if m.white != math.MaxUint16 {
		return m.white
	}
	used, ahead := 0, *m
	for left := m.width * m.height * m.channels; left > 0 && len(ahead.rest) >= 2; left-- {
		var value int
		if m.text {
			value, _ = ahead.textSample() // readRow reports it.
		} else {
			value, ahead.rest = int(binary.BigEndian.Uint16(ahead.rest)), ahead.rest[2:]
		}
		if used |= value; used>>narrowBits != 0 {
			return m.white
		}
	}
	return 1<<max(bits.Len(uint(used)), 8) - 1
}

func (m *portableMap) readRow(row, levels []byte) error {
	if m.text {
		for i := range row {
			value, err := m.textSample()
			if err != nil {
				return err
			}
			row[i] = levels[min(value, m.white)]
		}
		return nil
	}
	if int64(len(m.rest)) < m.rowBytes() {
		return io.ErrUnexpectedEOF
	}
	stored := m.rest
	m.rest = m.rest[m.rowBytes():]
	switch {
	case m.bilevel:
		for i := range row {
			row[i] = levels[stored[i/8]>>(7-i%8)&1]
		}
	case m.white == math.MaxUint8:
		copy(row, stored)
	case m.white < math.MaxUint8:
		for i := range row {
			row[i] = levels[min(int(stored[i]), m.white)]
		}
	default:
		for i := range row {
			row[i] = levels[min(int(stored[2*i])<<8|int(stored[2*i+1]), m.white)]
		}
	}
	return nil
}
