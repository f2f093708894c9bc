package tiff

import (
	"errors"
	"io"
	"math/bits"
)

const endOfLineZeros = 11

var errFaxCode = errors.New("its fax coding is invalid")

// fax decodes the rows of ITU-T T.4 and T.6. A row is the list of columns at which its colour changes,
// from white at first.
type fax struct {
	data        []byte
	position    int64 // in bits
	width       int
	compression int
	mixed       bool // In Group 3, a bit before each row says whether it is coded alone or by the one above.

	above, row             []int
	rows, damaged, missing int
}

// Group4IsWhole reports whether T.6 data has so many sound rows, or fewer and then its end marker.
func Group4IsWhole(data []byte, width, rows int) bool {
	f := fax{data: data, width: width}
	for ; rows > 0 && f.peek(endOfLineZeros+1) != 1; rows-- {
		if f.above, f.row = f.row, f.above[:0]; !f.readByAbove() {
			return false
		}
	}
	f.position += endOfLineZeros + 1
	return rows <= 0 || f.peek(endOfLineZeros+1) == 1
}

// readRow sets the bits of the next row's black pixels.
func (f *fax) readRow(packed []byte) error {
	f.above, f.row = f.row, f.above[:0]
	var ok bool
	switch f.compression {
	case faxRuns:
		f.position = (f.position + 7) &^ 7
		ok = f.readAlone()
	case faxGroup3:
		ok = f.readGroup3()
	default:
		ok = f.readByAbove()
	}
	switch {
	case !ok && f.exhausted():
		return io.ErrUnexpectedEOF
	case !ok:
		return errFaxCode
	}
	clear(packed)
	for i := 0; i < len(f.row); i += 2 {
		for x, end := f.row[i], f.change(f.row, i+1); x < end; x++ {
			packed[x/8] |= 0x80 >> (x % 8)
		}
	}
	return nil
}

// readGroup3 replaces a row that noise on the line has spoilt with the one above, as a fax machine does.
// It gives up when that is the fate of most rows.
func (f *fax) readGroup3() bool {
	const leeway = 32 // rows
	f.rows++
	if f.peek(endOfLineZeros) != 0 { // The last row did not end where its codes did.
		f.damaged++
	}
	if !f.skipEndOfLine() {
		// Noise on the end of a line joins two rows, and leaves the page a row short.
		f.missing++
		return f.missing <= min(f.damaged, leeway)
	}
	read := f.readAlone
	if f.mixed && f.take(1) == 0 {
		read = f.readByAbove
	}
	start := f.position
	if !read() {
		if f.exhausted() {
			return false
		}
		f.position, f.row = start, append(f.row[:0], f.above...)
	}
	return f.damaged <= leeway+f.rows/2
}

// skipEndOfLine moves past the next 1 that follows more zeros than any row contains.
func (f *fax) skipEndOfLine() bool {
	for zeros := 0; f.position < f.end(); zeros++ {
		if f.take(1) == 1 {
			if zeros >= endOfLineZeros {
				return true
			}
			zeros = -1
		}
	}
	return false
}

func (f *fax) readAlone() bool {
	x, ok := 0, true
	for ok && x < f.width {
		x, ok = f.readRun(x)
	}
	return ok
}

func (f *fax) readByAbove() bool {
	// The modes, by the zeros that lead their codes.
	const same, near1, horizontal, pass, near2, near3 = 0, 1, 2, 3, 4, 5
	ok := true
	for x, i := -1, 0; ok && x < f.width; {
		for i < len(f.above) && f.above[i] <= x {
			i++
		}
		// The first change above that is right of x, and to the colour that this row will change to.
		match := i + (i^len(f.row))&1
		mode := bits.LeadingZeros8(uint8(f.peek(8)))
		f.position += int64(mode) + 1
		switch mode {
		case pass:
			x = f.change(f.above, match+1)
		case horizontal:
			if x, ok = f.readRun(max(x, 0)); ok {
				x, ok = f.readRun(x)
			}
		case same, near1, near2, near3:
			offset := [...]int{near1: 1, near2: 2, near3: 3}[mode]
			if offset != 0 && f.take(1) == 0 {
				offset = -offset
			}
			next := f.change(f.above, match) + offset
			x, ok = next, next >= max(x, 0) && f.flip(next)
		default:
			ok = false
		}
	}
	return ok
}

// readRun reads a run of the current colour that starts at x, and returns its end.
func (f *fax) readRun(x int) (int, bool) {
	for table := &runTables()[len(f.row)%2]; x <= f.width; {
		code := table[f.peek(longestCode)]
		if code.bits == 0 {
			break
		}
		f.position += int64(code.bits)
		if x += int(code.run); code.run < makeUpStep {
			return x, f.flip(x)
		}
	}
	return x, false
}

// flip changes the colour at x, if that is in the row. Two changes in one place cancel.
func (f *fax) flip(x int) bool {
	if last := len(f.row) - 1; last >= 0 && f.row[last] == x {
		f.row = f.row[:last]
	} else {
		f.row = append(f.row, x)
	}
	return x <= f.width
}

func (f *fax) change(row []int, i int) int {
	if i < len(row) {
		return row[i]
	}
	return f.width
}

func (f *fax) exhausted() bool { return f.position+longestCode >= f.end() }

func (f *fax) end() int64 { return int64(len(f.data)) * 8 }

// peek returns the next n bits, up to 16. Zeros follow the data.
func (f *fax) peek(n int) uint32 {
	var window [3]byte
	copy(window[:], f.data[min(f.position/8, int64(len(f.data))):])
	return (uint32(window[0])<<24 | uint32(window[1])<<16 | uint32(window[2])<<8) << (f.position % 8) >> (32 - n)
}

func (f *fax) take(n int) uint32 {
	value := f.peek(n)
	f.position += int64(n)
	return value
}
