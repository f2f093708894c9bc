package jpeg

import (
	"bytes"
	"image"
	"image/jpeg"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Go's encoder always writes the standard's tables, in one segment before the scan.
func TestAFileWithoutTablesGetsTheStandards(t *testing.T) {
	noise := image.NewRGBA(image.Rect(0, 0, 40, 24))
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise.Pix)
	var whole bytes.Buffer
	require.NoError(t, jpeg.Encode(&whole, noise, nil))
	data := whole.Bytes()
	from, to := bytes.Index(data, []byte{0xff, markerHuffman}), bytes.Index(data, []byte{0xff, markerScan})

	with, err := Open(data)
	require.NoError(t, err)
	assert.Equal(t, with.huffman, standard)
	without, err := Open(slices.Concat(data[:from], data[to:]))
	require.NoError(t, err)
	require.Zero(t, without.huffman)

	want, err := with.Decode(t.Context())
	require.NoError(t, err)
	got, err := without.Decode(t.Context())
	require.NoError(t, err)
	assert.Equal(t, want, got)
}
