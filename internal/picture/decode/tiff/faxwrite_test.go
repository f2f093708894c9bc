package tiff

import (
	"bytes"
	"image"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/image/ccitt"
)

func TestAnotherDecoderReadsOurFax(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		longest := 1 << random.IntN(14)
		want := image.NewGray(image.Rect(0, 0, 1+random.IntN(3*longest), 6))
		for at, colour := 0, byte(0xff*random.IntN(2)); at < len(want.Pix); colour = ^colour {
			at += copy(want.Pix[at:], bytes.Repeat([]byte{colour}, 1+random.IntN(longest)))
		}
		copy(want.Pix[4*want.Stride+random.IntN(2):], want.Pix[3*want.Stride:4*want.Stride])
		w := NewFaxWriter(want.Stride)
		for y := range want.Rect.Dy() {
			w.WriteRow(want.Pix[y*want.Stride:], 1)
		}
		got := image.NewGray(want.Rect)
		require.NoError(t, ccitt.DecodeIntoGray(got, bytes.NewReader(w.Finish()), ccitt.MSB, ccitt.Group4, nil))
		require.True(t, bytes.Equal(want.Pix, got.Pix))
	}
}
