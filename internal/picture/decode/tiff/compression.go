package tiff

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"io"
	"math/bits"

	"golang.org/x/image/tiff/lzw"
)

// Kinds of compression.
const (
	uncompressed = 1
	faxRuns      = 2
	faxGroup3    = 3
	faxGroup4    = 4
	lempelZiv    = 5
	oldJPEG      = 6
	newJPEG      = 7
	deflate      = 8
	packBits     = 32773
	oldDeflate   = 32946
)

// A blank row of a fax takes one bit at any width. This is wider than scanners make them.
const widestFax = 1 << 16

// expansions bounds the bytes that one compressed byte can give.
var expansions = map[int]int64{
	uncompressed: 1, packBits: 64, lempelZiv: 4096, deflate: 1032, oldDeflate: 1032,
	oldJPEG: 8 * 64 * 4, newJPEG: 8 * 64 * 4, faxRuns: widestFax, faxGroup3: widestFax, faxGroup4: widestFax,
}

func unsupportedCompression(compression int) error {
	name, ok := map[int]string{
		9: "JBIG", 34661: "JBIG", 33003: "JPEG 2000", 33005: "JPEG 2000", 34712: "JPEG 2000", 34887: "LERC",
		34925: "LZMA", 50000: "Zstandard", 50001: "WebP", 50002: "JPEG XL",
	}[compression]
	if !ok {
		name = fmt.Sprintf("type %d", compression)
	}
	return UnsupportedError(name + " compression")
}

func (p *Page) isFax() bool  { return p.compression >= faxRuns && p.compression <= faxGroup4 }
func (p *Page) isJPEG() bool { return p.compression == oldJPEG || p.compression == newJPEG }

// rowReader returns what fills each row of a strip or tile in turn with its packed samples.
func (p *Page) rowReader(compressed []byte, width int) (func(row []byte) error, error) {
	const lowBitFirst = 2
	if p.value(tagFillOrder, 1) == lowBitFirst {
		compressed = bytes.Clone(compressed)
		for i, b := range compressed {
			compressed[i] = bits.Reverse8(b)
		}
	}
	var r io.Reader = bytes.NewReader(compressed)
	switch p.compression {
	case faxRuns, faxGroup3, faxGroup4:
		f := &fax{data: compressed, width: width, compression: p.compression, mixed: p.value(tagT4Options, 0)&1 != 0}
		return f.readRow, nil
	case lempelZiv:
		r = lzw.NewReader(r, lzw.MSB, 8)
	case packBits:
		r = &packBitsReader{packed: compressed}
	case deflate, oldDeflate:
		var err error
		if r, err = zlib.NewReader(r); err != nil {
			return nil, err
		}
	}
	return func(row []byte) error {
		_, err := io.ReadFull(r, row)
		return err
	}, nil
}

type packBitsReader struct {
	packed, pending []byte
	run             [128]byte
}

func (r *packBitsReader) Read(out []byte) (int, error) {
	for len(r.pending) == 0 {
		if len(r.packed) < 2 {
			return 0, io.EOF
		}
		switch code, rest := int(int8(r.packed[0])), r.packed[1:]; {
		case code >= 0:
			n := min(code+1, len(rest))
			r.pending, r.packed = rest[:n], rest[n:]
		case code == -128:
			r.packed = rest
		default:
			r.pending, r.packed = r.run[:1-code], rest[1:]
			for i := range r.pending {
				r.pending[i] = rest[0]
			}
		}
	}
	n := copy(out, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}
