package decode

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/base/workers"
	"github.com/tholepin/thole/internal/picture/raster"
)

// fuse is a context that ends when it has been asked so many times.
type fuse struct {
	context.Context
	left int
}

func (f *fuse) Err() error {
	if f.left--; f.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestDecodersStopMidway(t *testing.T) {
	for _, name := range []string{
		"420.jpg", "progressive.jpg", "rgb.png", "lossless.webp", "still.gif",
		"tiles.tif", "tiff_lzw-RGB.tif", "jpeg-RGB.tif", "fax-group4.tif",
	} {
		data := sample(t, name)
		format, ok := find(data)
		require.True(t, ok)
		for p, err := range format.pages(data) {
			require.NoError(t, err)
			const plenty = 1 << 20
			whole := &fuse{t.Context(), plenty}
			_, err = p.decode(whole)
			require.NoError(t, err)
			asked := plenty - whole.left
			require.GreaterOrEqual(t, asked, 3, name)

			half := &fuse{t.Context(), asked / 2}
			assert.Equal(t, context.Canceled, Pages(half, data, 0, nil), "%s is not damaged", name)
			assert.GreaterOrEqual(t, half.left, -4, "%s went on", name)
			break
		}
	}
}

func TestPagesWaitForAToken(t *testing.T) {
	data := sample(t, "pages.tif")
	for range workers.Size() - 1 {
		require.NoError(t, workers.Acquire(t.Context()))
		defer workers.Release()
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := Pages(ctx, data, 0, func(number int, _ *raster.RGB) error {
		require.Zero(t, number)
		time.AfterFunc(20*time.Millisecond, cancel)
		require.NoError(t, workers.Acquire(t.Context()), "the last token is free between pages")
		return nil
	})
	defer workers.Release()
	assert.Equal(t, context.Canceled, err)
	assert.NoError(t, PagesUnpooled(data, 0, func(int, *raster.RGB) error { return nil }))
}
