package decode

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/png"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/picture/raster"
)

func framed(name string, data []byte) []byte {
	chunk := slices.Concat(binary.BigEndian.AppendUint32(nil, uint32(len(data))), []byte(name), data)
	return binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:]))
}

// rowsPNG returns a file with these filtered rows, and its two IDAT chunks.
func rowsPNG(t *testing.T, width, height, samples int, rows []byte) (file []byte, chunks [][]byte) {
	var packed bytes.Buffer
	w, err := zlib.NewWriterLevel(&packed, zlib.BestSpeed)
	require.NoError(t, err)
	_, err = w.Write(rows)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	header := binary.BigEndian.AppendUint64(nil, uint64(width)<<32|uint64(height))
	header = append(header, 8, map[int]byte{1: 0, 3: 2, 4: 6}[samples], 0, 0, 0)
	chunks = [][]byte{framed("IDAT", packed.Bytes()[:5]), framed("IDAT", packed.Bytes()[5:])}
	return slices.Concat([]byte(pngSignature), framed("IHDR", header), chunks[0], chunks[1], framed("IEND", nil)), chunks
}

func TestRowsOfAPNGAreThoseOfPackagePNG(t *testing.T) {
	const width, height = 37, 40
	random := rand.New(rand.NewPCG(1, 2))
	for _, samples := range []int{1, 3, 4} {
		var rows []byte
		for y := range height {
			filter := byte(y % 5)
			rows = append(rows, filter)
			for i := range width * samples {
				sample := byte(random.IntN(4 << (y % 7)))
				if i%samples == 3 { // What each filter makes of an opaque alpha, at the left edge and beyond it.
					sample = [][2]byte{{255, 255}, {255, 0}, {0, 0}, {128, 0}, {0, 0}}[filter][min(i/samples, 1)]
				}
				rows = append(rows, sample)
			}
		}
		file, chunks := rowsPNG(t, width, height, samples, rows)
		reference, err := png.Decode(bytes.NewReader(file))
		require.NoError(t, err)
		want, err := raster.From(reference)
		require.NoError(t, err)
		got, err := raster.From(readOpaquePNG(t.Context(), chunks, width, height, samples))
		require.NoError(t, err)
		assert.Equal(t, want, got)

		assert.Nil(t, readOpaquePNG(t.Context(), chunks, width, height+1, samples), "too few rows")
		assert.Nil(t, readOpaquePNG(t.Context(), chunks, width, height-1, samples), "too many")
		chunks[1][len(chunks[1])-1]++
		assert.Nil(t, readOpaquePNG(t.Context(), chunks, width, height, samples), "a wrong checksum")
	}
	for name, row := range map[string][]byte{"transparency": {0, 1, 2, 3, 254}, "no such filter": {5, 1, 2, 3, 255}} {
		_, chunks := rowsPNG(t, 1, 1, 4, row)
		assert.Nil(t, readOpaquePNG(t.Context(), chunks, 1, 1, 4), name)
	}
}

func TestALargeColourPNGIsHeldOnce(t *testing.T) {
	if testing.Short() {
		t.Skip("it inflates 50 MB")
	}
	const width, height = 4096, 4096
	file, _ := rowsPNG(t, width, height, 3, make([]byte, height*(1+3*width)))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	require.NoError(t, Pages(t.Context(), file, 0, func(_ int, picture *raster.RGB) error {
		assert.Equal(t, image.Rect(0, 0, width, height), picture.Bounds())
		return nil
	}))
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(4*width*height))
}
