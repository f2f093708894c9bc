package jpeg

import (
	"errors"
)

const (
	// A table's definition is the number of codes of each length up to longestCode, and then their symbols.
	longestCode = 16
	// Codes of up to quickBits are looked up in one step.
	quickBits = 10
)

var errHuffman = errors.New("a Huffman table is malformed")

func (f *File) readHuffman(body []byte) error {
	for len(body) > longestCode {
		class, slot, size := body[0]>>4, body[0]&15, longestCode
		for _, count := range body[1:][:longestCode] {
			size += int(count)
		}
		if class > 1 || slot > 3 || size >= len(body) {
			return errHuffman
		}
		f.huffman[class][slot], body = body[1:][:size], body[1+size:]
	}
	return nil
}

// code is what some bits start with. Its length is 0 if that is no code.
type code struct{ length, symbol uint8 }

// table decodes Huffman codes.
type table struct {
	quick [1 << quickBits]code
	// The codes of length n are those below end[n], and the last has the symbol before symbols[count[n]].
	end, count [longestCode + 1]int
	symbols    []byte
}

func (t *table) build(definition []byte) error {
	*t = table{symbols: definition[longestCode:]}
	filled := 0
	for n := 1; n <= longestCode; n++ {
		t.end[n], t.count[n] = 2*t.end[n-1]+int(definition[n-1]), t.count[n-1]+int(definition[n-1])
		if t.end[n] > 1<<n {
			return errHuffman
		}
		for i := t.count[n-1]; n <= quickBits && i < t.count[n]; i++ {
			for range 1 << (quickBits - n) {
				t.quick[filled] = code{uint8(n), t.symbols[i]}
				filled++
			}
		}
	}
	return nil
}

// find returns the code at the top of bits.
func (t *table) find(bits uint64) (c code) {
	if c = t.quick[bits>>(64-quickBits)]; c.length == 0 {
		c = t.findLong(bits)
	}
	return
}

func (t *table) findLong(bits uint64) code {
	for n := quickBits + 1; n <= longestCode; n++ {
		if value := int(bits >> (64 - n)); value < t.end[n] {
			return code{uint8(n), t.symbols[t.count[n]-(t.end[n]-value)]}
		}
	}
	return code{}
}
