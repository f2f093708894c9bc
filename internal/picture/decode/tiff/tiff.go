// Package tiff reads the pages of TIFF and BigTIFF files, and the orientation in EXIF data, which has the
// same structure. The decoder of x/image reads only a first page, and lacks much of what scanners and fax
// machines write: JPEG compression, most of Group 3, CMYK, 4-bit samples and separate planes.
package tiff

import (
	"errors"
	"fmt"
	"io"
	"iter"
)

// UnsupportedError names a valid feature that is not implemented.
type UnsupportedError string

func (e UnsupportedError) Error() string { return "TIFF with " + string(e) + " is not supported" }

// Photometric interpretations.
const (
	whiteIsZero = iota
	blackIsZero
	colourRGB
	colourPalette
	colourCMYK  = 5
	colourYCbCr = 6
)

// Meanings of the first extra sample.
const (
	alphaPremultiplied = 1
	alphaStraight      = 2
)

// A Page is a picture whose directory has been read.
type Page struct {
	Width, Height int
	// Orientation is as in EXIF, or 0.
	Orientation int

	directory
	compression, photometric int
	depth                    int // bits in a sample
	samples, colours         int // in a pixel: all of them, and those that give its colour
	alpha                    int // 0 if there is none
}

// Orientation returns the orientation that the first directory gives, or 0.
func Orientation(data []byte) int { return firstDirectory(data).value(tagOrientation, 0) }

// Pictures returns the number that a JPEG's multi-picture index gives, or else the usual 2.
func Pictures(index []byte) int { return firstDirectory(index).value(tagPictures, 2) }

// DPI returns the resolution that the first directory gives, across and down, or zeros.
func DPI(data []byte) [2]float64 { return firstDirectory(data).DPI() }

// firstDirectory returns an empty one if the data is malformed.
func firstDirectory(data []byte) directory {
	if f, first, err := open(data); err == nil {
		if d, err := f.directory(first); err == nil {
			return d
		}
	}
	return directory{file: &file{}}
}

// Pages yields at least one page or error, and ends at an error. It leaves out thumbnails and masks, and
// stops where the chain of directories loops back on itself.
func Pages(data []byte) iter.Seq2[*Page, error] {
	return func(yield func(*Page, error) bool) {
		var first directory
		found := false
		for d, err := range directories(data) {
			if err != nil {
				yield(nil, err)
				return
			}
			if first.file == nil {
				first = d
			}
			if d.auxiliary() {
				continue
			}
			found = true
			if p, err := newPage(d); !yield(p, err) || err != nil {
				return
			}
		}
		switch {
		case found:
		case first.file == nil:
			yield(nil, errors.New("it has no pages"))
		case first.field(tagSubDirectories).count > 0:
			yield(nil, UnsupportedError("a camera's raw data"))
		default:
			yield(newPage(first))
		}
	}
}

func directories(data []byte) iter.Seq2[directory, error] {
	return func(yield func(directory, error) bool) {
		f, offset, err := open(data)
		// Directories that overlap could make a small file take quadratic time.
		room := len(data)
		for seen := map[uint64]bool{0: true}; err == nil && !seen[offset]; {
			seen[offset] = true
			var d directory
			d, err = f.directory(offset)
			if room -= len(d.entries); room < 0 {
				err = errors.New("its directories overlap")
			}
			if err == nil && !yield(d, nil) {
				return
			}
			offset = d.next
		}
		if err != nil {
			yield(directory{}, err)
		}
	}
}

// auxiliary reports whether the picture is a reduced copy of another, or its mask.
func (d directory) auxiliary() bool {
	const reducedOrMask, oldReduced = 0b101, 2
	return d.value(tagNewSubfileType, 0)&reducedOrMask != 0 || d.value(tagSubfileType, 0) == oldReduced
}

func newPage(d directory) (*Page, error) {
	const mostSamples = 8
	for _, tag := range listTags {
		if d.field(tag).cutShort {
			return nil, io.ErrUnexpectedEOF
		}
	}
	p := &Page{
		Width: d.value(tagWidth, 0), Height: d.value(tagHeight, 0), Orientation: d.value(tagOrientation, 0),
		directory: d, compression: max(d.value(tagCompression, 0), uncompressed),
		depth: d.value(tagBitsPerSample, 1), samples: d.value(tagSamplesPerPixel, 1),
	}
	if _, known := expansions[p.compression]; !known {
		return nil, unsupportedCompression(p.compression)
	}
	switch {
	case p.isFax():
		p.photometric = d.value(tagPhotometric, whiteIsZero)
	case p.samples >= 3:
		p.photometric = d.value(tagPhotometric, colourRGB)
	default:
		p.photometric = d.value(tagPhotometric, blackIsZero)
	}
	switch p.photometric {
	case whiteIsZero, blackIsZero, colourPalette:
		p.colours = 1
	case colourRGB, colourYCbCr:
		p.colours = 3
	case colourCMYK:
		p.colours = 4
	default:
		return nil, UnsupportedError(fmt.Sprintf("colours other than grey, RGB or CMYK (photometric %d)", p.photometric))
	}
	if extra := d.value(tagExtraSamples, 0); p.samples > p.colours && extra <= alphaStraight &&
		p.photometric != colourPalette && p.photometric != colourCMYK {
		p.alpha = extra
	}

	depths := d.field(tagBitsPerSample)
	for i := range min(depths.count, p.samples) {
		if depths.at(i) != uint64(p.depth) {
			return nil, UnsupportedError("samples of different depths")
		}
	}
	switch {
	case p.samples < p.colours || p.isFax() && (p.samples != 1 || p.depth != 1):
		return nil, fmt.Errorf("%d samples of %d bits do not suit its colours or compression", p.samples, p.depth)
	case d.value(tagSampleFormat, 1) != 1:
		return nil, UnsupportedError("signed or floating-point samples")
	case p.depth == 0 || 16%p.depth != 0 || p.depth == 16 && p.photometric == colourPalette || p.isJPEG() && p.depth != 8:
		return nil, UnsupportedError(fmt.Sprintf("%d-bit samples", p.depth))
	case p.samples > mostSamples || p.isJPEG() && p.samples != p.colours:
		return nil, UnsupportedError(fmt.Sprintf("%d samples a pixel", p.samples))
	case p.photometric == colourYCbCr && (!p.isJPEG() || p.planar()):
		return nil, UnsupportedError("YCbCr colours outside a JPEG")
	}
	return p, nil
}

// Capacity returns the most pixels that a file of this length could encode in the page's way.
func (p *Page) Capacity() int64 {
	return int64(len(p.data)) * expansions[p.compression] * 8 / int64(p.samples*p.depth)
}

// planar reports whether each sample has strips or tiles of its own.
func (p *Page) planar() bool { return p.samples > 1 && p.value(tagPlanar, 1) == 2 }
