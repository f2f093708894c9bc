package tiff

import "strings"

// FaxWriter codes rows of black and white by ITU-T T.6, which is CCITT Group 4.
type FaxWriter struct {
	width int
	codes [2][]string
	// above has the columns at which the last row changes colour, and then the width three times.
	above, row []int
	data       []byte
	bits       int
}

// NewFaxWriter returns a writer of rows of so many pixels.
func NewFaxWriter(width int) *FaxWriter {
	codes := [2][]string{strings.Fields(whiteCodes + sharedCodes), strings.Fields(blackCodes + sharedCodes)}
	return &FaxWriter{width: width, codes: codes, above: []int{width, width, width}}
}

// WriteRow takes a pixel to be black if its first byte is 0. A pixel has step bytes.
func (w *FaxWriter) WriteRow(pixels []byte, step int) {
	const pass, horizontal = "0001", "001"
	vertical := [...]string{"0000010", "000010", "010", "1", "011", "000011", "0000011"}
	row := w.row[:0]
	for x := range w.width {
		if black := pixels[x*step] == 0; black != (len(row)%2 == 1) {
			row = append(row, x)
		}
	}
	row = append(row, w.width, w.width, w.width)

	// The names are the standard's. row[a] is a1, above[b] is b1, and a's parity is the colour at a0.
	for a0, a, b := -1, 0, 0; a0 < w.width; {
		for b = max(b-2, 0); b%2 != a%2 || w.above[b] <= a0; {
			b++
		}
		a1, b1, b2 := row[a], w.above[b], w.above[b+1]
		switch {
		case b2 < a1:
			w.put(pass)
			a0 = b2
		case max(a1-b1, b1-a1) <= 3:
			w.put(vertical[a1-b1+3])
			a0, a = a1, a+1
		default:
			w.put(horizontal)
			w.putRun(a%2, a1-max(a0, 0))
			w.putRun(1-a%2, row[a+1]-a1)
			a0, a = row[a+1], a+2
		}
	}
	w.above, w.row = row, w.above
}

// Finish returns the coded rows, with their end marker.
func (w *FaxWriter) Finish() []byte {
	w.put(strings.Repeat("000000000001", 2))
	return w.data
}

func (w *FaxWriter) putRun(colour, length int) {
	codes := w.codes[colour]
	for length >= makeUpStep {
		steps := min(length/makeUpStep, len(codes)-makeUpStep)
		w.put(codes[makeUpStep-1+steps])
		length -= steps * makeUpStep
	}
	w.put(codes[length])
}

func (w *FaxWriter) put(code string) {
	for _, digit := range []byte(code) {
		if w.bits%8 == 0 {
			w.data = append(w.data, 0)
		}
		w.data[len(w.data)-1] |= (digit - '0') << (7 - w.bits%8)
		w.bits++
	}
}
