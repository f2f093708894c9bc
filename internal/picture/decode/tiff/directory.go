package tiff

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
)

// The tags that are read.
const (
	tagNewSubfileType  = 254
	tagSubfileType     = 255
	tagWidth           = 256
	tagHeight          = 257
	tagBitsPerSample   = 258
	tagCompression     = 259
	tagPhotometric     = 262
	tagFillOrder       = 266
	tagStripOffsets    = 273
	tagOrientation     = 274
	tagSamplesPerPixel = 277
	tagRowsPerStrip    = 278
	tagStripSizes      = 279
	tagXResolution     = 282
	tagYResolution     = 283
	tagPlanar          = 284
	tagT4Options       = 292
	tagResolutionUnit  = 296
	tagPredictor       = 317
	tagColorMap        = 320
	tagTileWidth       = 322
	tagTileHeight      = 323
	tagTileOffsets     = 324
	tagTileSizes       = 325
	tagSubDirectories  = 330
	tagExtraSamples    = 338
	tagSampleFormat    = 339
	tagJPEGTables      = 347
	tagJPEGStream      = 513
	tagPictures        = 0xb001
)

// listTags may have too many values to fit in their entries.
var listTags = []uint16{
	tagBitsPerSample, tagStripOffsets, tagStripSizes, tagColorMap, tagTileOffsets, tagTileSizes, tagExtraSamples,
	tagSampleFormat, tagJPEGTables,
}

// integerSizes gives the bytes in a value of each type that holds integers.
var integerSizes = [...]int{1: 1, 3: 2, 4: 4, 6: 1, 7: 1, 8: 2, 9: 4, 13: 4, 16: 8, 17: 8, 18: 8}

type file struct {
	data  []byte
	order binary.ByteOrder
	word  int // the bytes in an offset: 4, or 8 in BigTIFF
}

// open returns the file and the offset of its first directory.
func open(data []byte) (f *file, first uint64, err error) {
	const classic, big = 42, 43
	if len(data) < 8 {
		return nil, 0, io.ErrUnexpectedEOF
	}
	f = &file{data, binary.LittleEndian, 4}
	if data[0] == 'M' {
		f.order = binary.BigEndian
	}
	switch f.order.Uint16(data[2:]) {
	case classic:
	case big:
		f.word = 8
	default:
		return nil, 0, errors.New("its header is malformed")
	}
	offset, ok := f.slice(uint64(f.word), uint64(f.word))
	if !ok {
		return nil, 0, io.ErrUnexpectedEOF
	}
	return f, f.number(offset), nil
}

// slice returns size bytes, if the file has them.
func (f *file) slice(offset, size uint64) ([]byte, bool) {
	if length := uint64(len(f.data)); offset > length || size > length-offset {
		return nil, false
	}
	return f.data[offset:][:size], true
}

// number reads an unsigned integer of 1, 2, 4 or 8 bytes.
func (f *file) number(b []byte) uint64 {
	switch len(b) {
	case 1:
		return uint64(b[0])
	case 2:
		return uint64(f.order.Uint16(b))
	case 4:
		return uint64(f.order.Uint32(b))
	}
	return f.order.Uint64(b)
}

// A directory is a list of tagged fields, which describes one picture.
type directory struct {
	*file
	entries []byte
	next    uint64 // the offset of the next directory, or 0
	end     uint64 // the offset after its own last byte
}

func (f *file) entrySize() int { return 4 + 2*f.word }

func (f *file) directory(offset uint64) (directory, error) {
	countSize := uint64(2)
	if f.word == 8 {
		countSize = 8
	}
	count, ok := f.slice(offset, countSize)
	if !ok {
		return directory{}, io.ErrUnexpectedEOF
	}
	size := min(f.number(count), math.MaxUint32) * uint64(f.entrySize())
	d := directory{file: f, end: offset + countSize + size + uint64(f.word)}
	if d.entries, ok = f.slice(offset+countSize, size); !ok {
		return d, io.ErrUnexpectedEOF
	}
	if next, ok := f.slice(offset+countSize+size, uint64(f.word)); ok {
		d.next = f.number(next)
	}
	return d, nil
}

// A field is a list of integers, which stay in the file.
type field struct {
	*file
	bytes       []byte
	size, count int
	cutShort    bool // The values lie beyond the end of the file.
}

func (v field) at(i int) uint64 { return v.number(v.bytes[i*v.size:][:v.size]) }

// field returns no values if the tag is absent, or does not hold integers.
func (d directory) field(tag uint16) field {
	for entry := d.entries; len(entry) > 0; entry = entry[d.entrySize():] {
		kind := int(d.order.Uint16(entry[2:]))
		if d.order.Uint16(entry) != tag || kind >= len(integerSizes) || integerSizes[kind] == 0 {
			continue
		}
		size, values := integerSizes[kind], entry[4+d.word:][:d.word]
		length := min(d.number(entry[4:][:d.word]), math.MaxUint64/8) * uint64(size)
		if length > uint64(d.word) {
			var ok bool
			if values, ok = d.slice(d.number(values), length); !ok {
				return field{cutShort: true}
			}
		}
		return field{file: d.file, bytes: values[:length], size: size, count: int(length) / size}
	}
	return field{}
}

// value returns a tag's first value, capped to fit any int.
func (d directory) value(tag uint16, absent int) int {
	if v := d.field(tag); v.count > 0 {
		return int(min(v.at(0), math.MaxInt32))
	}
	return absent
}
