package decode

import (
	"bufio"
	"context"
	"encoding/binary"
	"hash/crc32"
	"image"
	"io"

	"github.com/klauspost/compress/zlib"

	"github.com/tholepin/thole/internal/picture/raster"
)

// readOpaquePNG decodes the IDAT chunks of a picture that is not interlaced, and has 1, 3 or 4 samples of 8 bits. It
// returns nil at any transparency or fault, and leaves those to package png. That is slower, and its four bytes for
// each pixel would stand beside our three.
func readOpaquePNG(ctx context.Context, chunks [][]byte, width, height, samples int) image.Image {
	var compressed [][]byte
	for _, chunk := range chunks {
		end := len(chunk) - crc32.Size
		if crc32.ChecksumIEEE(chunk[4:end]) != binary.BigEndian.Uint32(chunk[end:]) {
			return nil
		}
		compressed = append(compressed, chunk[8:end])
	}
	rows, err := zlib.NewReader(bufio.NewReader(newReader(ctx, nil, compressed...)))
	if err != nil {
		return nil
	}
	picture, pixels := opaquePicture(width, height, samples)
	// A row begins with a pixel of zeros, which the filters take to lie on its left.
	row, above := make([]byte, (1+width)*samples), make([]byte, (1+width)*samples)
	for y := range height {
		if _, err := io.ReadFull(rows, row[samples-1:]); err != nil || ctx.Err() != nil {
			return nil
		}
		filter := row[samples-1]
		row[samples-1] = 0
		if !unfilter(filter, row, above, samples) || !copyOpaque(pixels(y), row[samples:]) {
			return nil
		}
		row, above = above, row
	}
	if _, err := io.ReadFull(rows, row[:1]); err != io.EOF {
		return nil
	}
	return picture
}

// opaquePicture returns a new grey or colour picture, and the means to reach a row of it.
func opaquePicture(width, height, samples int) (image.Image, func(y int) []byte) {
	if samples == 1 {
		grey := image.NewGray(image.Rect(0, 0, width, height))
		return grey, func(y int) []byte { return grey.Pix[y*width:][:width] }
	}
	colour := raster.New(width, height)
	return colour, colour.Row
}

// unfilter adds a filter's predictions to a row, and reports whether there is such a filter.
func unfilter(filter byte, row, above []byte, samples int) bool {
	const none, sub, up, average, paeth = 0, 1, 2, 3, 4
	left, corner := row[:len(row)-samples], above[:len(row)-samples]
	row, above = row[samples:][:len(left)], above[samples:][:len(left)]
	switch filter {
	case none:
	case sub:
		for i := range row {
			row[i] += left[i]
		}
	case up:
		for i := range row {
			row[i] += above[i]
		}
	case average:
		for i := range row {
			row[i] += byte((uint(left[i]) + uint(above[i])) / 2)
		}
	case paeth:
		for i := range row {
			if above[i] == corner[i] { // as on most of a page
				row[i] += left[i]
			} else {
				row[i] += nearestNeighbour(int(left[i]), int(above[i]), int(corner[i]))
			}
		}
	default:
		return false
	}
	return true
}

// nearestNeighbour is Paeth's predictor: the first of the three that is nearest to left+up-corner.
func nearestNeighbour(left, up, corner int) byte {
	guess := left + up - corner
	off := func(value int) int { return max(guess-value, value-guess) }
	best := left
	if off(up) < off(best) {
		best = up
	}
	if off(corner) < off(best) {
		best = corner
	}
	return byte(best)
}

// copyOpaque copies the colours of a row with or without alpha, and reports whether it is opaque.
func copyOpaque(dst, src []byte) bool {
	if len(src) == len(dst) {
		copy(dst, src)
		return true
	}
	alpha := byte(0xff)
	for ; len(dst) >= raster.Channels && len(src) >= 4; dst, src = dst[raster.Channels:], src[4:] {
		dst[0], dst[1], dst[2] = src[0], src[1], src[2]
		alpha &= src[3]
	}
	return alpha == 0xff
}
