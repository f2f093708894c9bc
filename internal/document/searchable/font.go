package searchable

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"unicode"
	"unicode/utf16"
)

const (
	fontName = "/TholeInvisible"
	// Every character has the one glyph, which is as high as the em and leaves no ink.
	unitsPerEm = 1000.0
	advance    = 500
	ascent     = 800
	descent    = 200
)

// font gives characters their codes as they come, so that one font serves every script.
type font struct {
	reference
	codes      map[rune]uint16
	characters []rune // by their codes, from 1
}

func newFont(w *writer) *font {
	f := &font{reference: w.reserve(), codes: map[rune]uint16{}}
	f.encode([]rune{unicode.ReplacementChar})
	return f
}

func (f *font) encode(text []rune) (codes []byte) {
	for _, r := range text {
		if f.codes[r] == 0 && len(f.characters) < math.MaxUint16 {
			f.characters = append(f.characters, r)
			f.codes[r] = uint16(len(f.characters))
		}
		codes = binary.BigEndian.AppendUint16(codes, max(f.codes[r], 1))
	}
	return codes
}

// write writes the font, once all text has been encoded.
func (f *font) write(w *writer) {
	program := trueType()
	descriptor := w.object(w.reserve(), "<</Type/FontDescriptor/FontName%s/Flags 5/FontBBox[0 %d %d %d]/ItalicAngle 0"+
		"/Ascent %[4]d/Descent %[2]d/CapHeight %[4]d/StemV 80/FontFile2 %[5]v>>",
		fontName, -descent, advance, ascent, w.deflated(fmt.Sprintf("/Length1 %d", len(program)), program))
	glyphs := w.deflated("", bytes.Repeat([]byte{0, 1}, len(f.characters)+1))
	descendant := w.object(w.reserve(), "<</Type/Font/Subtype/CIDFontType2/BaseFont%s/FontDescriptor %v/DW %d/CIDToGIDMap %v"+
		"/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>>>", fontName, descriptor, advance, glyphs)
	w.object(f.reference, "<</Type/Font/Subtype/Type0/BaseFont%s/Encoding/Identity-H/DescendantFonts[%v]/ToUnicode %v>>",
		fontName, descendant, w.deflated("", f.toUnicode()))
}

func (f *font) toUnicode() []byte {
	const perSection = 100 // the most that a CMap allows
	var cmap bytes.Buffer
	cmap.WriteString("/CIDInit /ProcSet findresource begin\n12 dict begin\nbegincmap\n" +
		"/CIDSystemInfo <</Registry (Adobe) /Ordering (UCS) /Supplement 0>> def\n/CMapName /Adobe-Identity-UCS def\n" +
		"/CMapType 2 def\n1 begincodespacerange\n<0000> <FFFF>\nendcodespacerange\n")
	for section := range slices.Chunk(f.characters, perSection) {
		fmt.Fprintf(&cmap, "%d beginbfchar\n", len(section))
		for _, r := range section {
			fmt.Fprintf(&cmap, "<%04x> <%x>\n", f.codes[r], words(utf16.AppendRune(nil, r)...))
		}
		cmap.WriteString("endbfchar\n")
	}
	cmap.WriteString("endcmap\nCMapName currentdict /CMap defineresource pop\nend\nend\n")
	return cmap.Bytes()
}

// words returns 16 bits of each value, big-endian.
func words[T int | uint16](values ...T) (data []byte) {
	for _, value := range values {
		data = binary.BigEndian.AppendUint16(data, uint16(value))
	}
	return data
}

// trueType returns a font with the tables that PDF requires. Glyph 0 is empty. Glyph 1 is a diagonal with no
// area, since PDFium does not extract a character that has no extent.
func trueType() []byte {
	const onCurve = 1
	glyph := slices.Concat(
		words(1, 0, -descent, advance, ascent), // contours, bounds
		words(1, 0),                            // the contour's last point, instructions
		[]byte{onCurve, onCurve}, words(0, advance), words(-descent, ascent+descent))
	tables := []struct {
		tag  string
		data []byte
	}{
		{"glyf", glyph},
		{"head", slices.Concat(
			words(1, 0, 1, 0, 0, 0, 0x5f0f, 0x3cf5, 1, int(unitsPerEm)), // versions, checksum, magic, flags, em
			make([]byte, 16), // dates
			words(0, -descent, advance, ascent, 0, 1, 2, 0, 0), // bounds, style, least size, direction, formats
		)},
		{"hhea", words(1, 0, ascent, -descent, 0, advance, 0, 0, advance, 1, 0, 0, 0, 0, 0, 0, 0, 2)},
		{"hmtx", words(advance, 0, advance, 0)},
		{"loca", words(0, 0, len(glyph)/2)},
		{"maxp", words(1, 0, 2, 2, 1, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0)},
	}
	const header, record = 12, 16
	power := bits.Len(uint(len(tables))) - 1
	font := words(1, 0, len(tables), record<<power, power, record*len(tables)-record<<power)
	var body []byte
	var head int
	for _, table := range tables {
		offset, padded := header+record*len(tables)+len(body), slices.Concat(table.data, make([]byte, -len(table.data)&3))
		if table.tag == "head" {
			head = offset
		}
		font = binary.BigEndian.AppendUint32(append(font, table.tag...), checksum(padded))
		font, body = append(font, words(0, offset, 0, len(table.data))...), append(body, padded...)
	}
	font = append(font, body...)
	binary.BigEndian.PutUint32(font[head+8:], 0xb1b0afba-checksum(font))
	return font
}

func checksum(data []byte) (sum uint32) {
	for word := range slices.Chunk(data, 4) {
		sum += binary.BigEndian.Uint32(word)
	}
	return sum
}
