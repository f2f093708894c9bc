package decode

import (
	"bufio"
	"compress/zlib"
	"context"
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"

	"github.com/tholepin/thole/internal/picture/raster"
)

// largePNG is the number of pixels from which a colour PNG is read by rows. Package png makes four bytes of each,
// and those would stand beside our three.
const largePNG = 16 << 20

// readOpaquePNG decodes the IDAT chunks of a picture that is not interlaced, and has 3 or 4 samples of 8 bits. It returns
// nil at any transparency or fault, and leaves those to package png.
func readOpaquePNG(ctx context.Context, chunks [][]byte, width, height, samples int) *raster.RGB {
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
	picture := raster.New(width, height)
	// A row begins with a pixel of zeros, which the filters take to lie on its left.
	row, above := make([]byte, (1+width)*samples), make([]byte, (1+width)*samples)
	for y := range height {
		if _, err := io.ReadFull(rows, row[samples-1:]); err != nil || ctx.Err() != nil {
			return nil
		}
		filter := row[samples-1]
		row[samples-1] = 0
		if !unfilter(filter, row, above, samples) || !copyOpaque(picture.Row(y), row[samples:]) {
			return nil
		}
		row, above = above, row
	}
	if _, err := io.ReadFull(rows, row[:1]); err != io.EOF {
		return nil
	}
	return picture
}

// unfilter adds a filter's predictions to a row, and reports whether there is such a filter.
func unfilter(filter byte, row, above []byte, samples int) bool {
	const none, sub, up, average, paeth = 0, 1, 2, 3, 4
	switch filter {
	case none:
	case sub:
		for i := samples; i < len(row); i++ {
			row[i] += row[i-samples]
		}
	case up:
		for i, b := range above {
			row[i] += b
		}
	case average:
		for i := samples; i < len(row); i++ {
			row[i] += byte((int(row[i-samples]) + int(above[i])) / 2)
		}
	case paeth:
		for i := samples; i < len(row); i++ {
			row[i] += nearestNeighbour(int(row[i-samples]), int(above[i]), int(above[i-samples]))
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
	for pixel := range slices.Chunk(src, 4) {
		if pixel[3] != 0xff {
			return false
		}
		dst[0], dst[1], dst[2] = pixel[0], pixel[1], pixel[2]
		dst = dst[raster.Channels:]
	}
	return true
}
