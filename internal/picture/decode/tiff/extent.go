package tiff

import (
	"bytes"
	"math"
	"slices"
)

// valueSizes gives the bytes in a value of each type.
var valueSizes = [...]uint64{1: 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 16: 8, 8, 8}

// After returns what follows the last byte to which the file's pages refer, and any padding.
func After(data []byte) []byte {
	end := uint64(8)
	reach := func(offset, size uint64) {
		if length := uint64(len(data)); offset <= length && size <= length-offset {
			end = max(end, offset+size)
		}
	}
	for d, err := range directories(data) {
		if err != nil {
			return nil
		}
		reach(d.end, 0)
		for entry := range slices.Chunk(d.entries, d.entrySize()) {
			if kind := int(d.order.Uint16(entry[2:])); kind < len(valueSizes) {
				if size := min(d.number(entry[4:][:d.word]), math.MaxUint32) * valueSizes[kind]; size > uint64(d.word) {
					reach(d.number(entry[4+d.word:]), size)
				}
			}
		}
		for _, tags := range [][2]uint16{{tagStripOffsets, tagStripSizes}, {tagTileOffsets, tagTileSizes}} {
			offsets, sizes := d.field(tags[0]), d.field(tags[1])
			for i := range min(offsets.count, sizes.count) {
				reach(offsets.at(i), sizes.at(i))
			}
		}
	}
	// Any other picture there is one that a tag which we do not read points to, such as a preview.
	rest := bytes.TrimLeft(data[end:], "\x00")
	if _, _, err := open(rest); err != nil {
		return nil
	}
	return rest
}

// DPI returns the resolution, across and down, or zeros.
func (d directory) DPI() (dpi [2]float64) {
	const rational, inch, centimetre = 5, 2, 3
	unit := map[int]float64{inch: 1, centimetre: 2.54}[d.value(tagResolutionUnit, inch)]
	for entry := range slices.Chunk(d.entries, d.entrySize()) {
		tag, value, ok := d.order.Uint16(entry), entry[4+d.word:], true
		if tag != tagXResolution && tag != tagYResolution || d.order.Uint16(entry[2:]) != rational {
			continue
		}
		if len(value) < 8 {
			value, ok = d.slice(d.number(value), 8)
		}
		if ok && d.order.Uint32(value[4:]) != 0 {
			dpi[tag-tagXResolution] = unit * float64(d.order.Uint32(value)) / float64(d.order.Uint32(value[4:]))
		}
	}
	return dpi
}
