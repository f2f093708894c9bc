package pipeline

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/png"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/picture/decode"
	"github.com/tholepin/thole/internal/picture/raster"
)

func TestPiecesSpreadOverFreePlacesOnly(t *testing.T) {
	for _, c := range []struct{ others, limit, want int }{{0, 0, 4}, {0, 2, 2}, {1, 0, 3}, {3, 0, 1}} {
		g := NewGate[int](4, nil)
		for range c.others + 1 {
			require.True(t, g.wait(t.Context()))
		}
		var used sync.Map
		var spaces, done atomic.Int32
		require.NoError(t, g.Share(t.Context(), new(int), 20, c.limit, func(_ context.Context, w *int, _ int) error {
			if _, known := used.LoadOrStore(w, nil); !known {
				spaces.Add(1)
			}
			for int(spaces.Load()) < c.want {
				runtime.Gosched()
			}
			done.Add(1)
			return nil
		}))
		assert.EqualValues(t, c.want, spaces.Load())
		assert.EqualValues(t, 20, done.Load())
		assert.Len(t, g.taken, c.others+1)
	}
}

func TestFirstFailureEndsTheOtherPieces(t *testing.T) {
	g, failure := NewGate[int](2, nil), errors.New("first")
	require.True(t, g.wait(t.Context()))
	assert.Equal(t, failure, g.Share(t.Context(), new(int), 1000, 0, func(ctx context.Context, _ *int, piece int) error {
		assert.Less(t, piece, 2)
		if piece == 1 {
			return failure
		}
		<-ctx.Done()
		return ctx.Err()
	}))
}

func TestARequestThatGivesUpHoldsNoPlace(t *testing.T) {
	g := NewGate[int](1, nil)
	require.True(t, g.wait(t.Context()))
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Millisecond)
	defer cancel()
	assert.Equal(t, context.DeadlineExceeded, g.Serve(ctx, nil))
	assert.Len(t, g.taken, 1)
	assert.Zero(t, g.waiting.Load())
}

func TestPagesAreServedInOnePlaceUpToTheirLimit(t *testing.T) {
	var file bytes.Buffer
	require.NoError(t, png.Encode(&file, image.NewGray(image.Rect(0, 0, 4, 3))))
	g := NewGate[int](5, nil)
	var held []int
	require.NoError(t, g.ServePages(t.Context(), file.Bytes(), 0, func(*int, *raster.RGB) error {
		held = append(held, len(g.taken))
		return nil
	}))
	assert.Equal(t, []int{1}, held)
	assert.ErrorIs(t, g.ServePages(t.Context(), file.Bytes(), 11, nil), decode.ErrTooLarge)
	assert.Empty(t, g.taken)
}

func TestServingReusesAWorkspaceUntilClose(t *testing.T) {
	g, settled := NewGate(2, func(uses *int) { *uses++ }), 0
	work := func(uses *int) error { settled = *uses; return nil }
	ctx := t.Context()
	assert.Zero(t, testing.AllocsPerRun(10, func() { _ = g.Serve(ctx, work) }))
	assert.Equal(t, 10, settled)

	failure := errors.New("released")
	assert.Equal(t, failure, g.Close(func() error { return failure }))
	assert.NoError(t, g.Close(nil))
	assert.ErrorIs(t, g.Serve(ctx, work), thole.ErrClosed)
}
