package ocr

import (
	"context"
	"errors"
	"image"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/picture/raster"
)

func TestThreadsDoNotChangeTheResult(t *testing.T) {
	config, picture := english(t), photo(t, "french_0.jpg")
	want := read(t, open(t, config), picture)
	require.NotEmpty(t, want)
	config.Threads = 1
	assert.Equal(t, want, read(t, open(t, config), picture))
}

func TestConcurrentReadsGetTheirOwnResults(t *testing.T) {
	reader := open(t, toy())
	pictures := []image.Image{decoded(t, "testdata/numbers.png"), decoded(t, "testdata/cmyk.jpg"), filled(50, 50, white)}
	var want [][]Line
	for _, picture := range pictures {
		want = append(want, read(t, reader, picture))
	}
	var callers sync.WaitGroup
	for i := range 24 {
		callers.Go(func() {
			lines, err := reader.Read(t.Context(), pictures[i%len(pictures)])
			assert.NoError(t, err)
			assert.Equal(t, want[i%len(pictures)], lines)
		})
	}
	callers.Wait()
}

func TestCancelling(t *testing.T) {
	reader, picture := open(t, toy()), decoded(t, "testdata/numbers.png")
	// A later and later deadline ends the request in each of its stages, until it no longer does.
	for delay := time.Duration(0); ; delay += delay/2 + 50*time.Microsecond {
		ctx, cancel := context.WithTimeout(t.Context(), delay)
		lines, err := reader.Read(ctx, picture)
		cancel()
		if err == nil {
			assert.NotZero(t, delay)
			assert.Equal(t, numbers, texts(lines))
			break
		}
		require.Equal(t, context.DeadlineExceeded, err)
		require.Nil(t, lines)
	}
	assert.Empty(t, reader.desks.taken)
}

func TestCloseWaitsAndThenRefuses(t *testing.T) {
	config, picture := toy(), decoded(t, "testdata/numbers.png")
	config.Det.Model = loaded(t, config.Det.Path)
	reader := open(t, config)
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			if lines, err := reader.Read(t.Context(), picture); !errors.Is(err, thole.ErrClosed) {
				assert.Equal(t, numbers, texts(lines))
			}
		})
	}
	runtime.Gosched()
	require.NoError(t, reader.Close())
	callers.Wait()
	_, err := reader.ReadBytes(t.Context(), nil)
	assert.ErrorIs(t, err, thole.ErrClosed)
	assert.Equal(t, numbers, texts(read(t, open(t, config), picture)), "the caller's model stays open")
}

func TestMinScore(t *testing.T) {
	config, noise := Config{Rec: toy().Rec, NoDetect: true, MinScore: -1}, filled(60, 32, white)
	write(t, noise, image.Pt(2, 26), 30, black, "W&k")
	lines := read(t, open(t, config), noise)
	require.Len(t, lines, 1)
	config.MinScore = float64(lines[0].Score)
	assert.Equal(t, lines, read(t, open(t, config), noise))
	config.MinScore += 1e-4
	assert.Empty(t, read(t, open(t, config), noise))
}

func TestNewWidthsTakeNoNewOutputs(t *testing.T) {
	r, d := open(t, toy()).recognizer, new(desk)
	for width := 400; width < 424; width++ {
		guess := (width + int(r.slack.Load())) / r.stride
		_, _, err := r.read(t.Context(), d, raster.New(width, r.height))
		require.NoError(t, err)
		if width > 400+r.stride {
			assert.Len(t, d.steps, guess, "width %d", width)
		}
	}
}

func TestLinesSpreadOverFreeDesksOnly(t *testing.T) {
	for _, c := range []struct{ others, limit, want int }{{0, 0, 4}, {0, 2, 2}, {1, 0, 3}, {3, 0, 1}} {
		s := newDesks(4)
		var own *desk
		for range c.others + 1 {
			own, _ = s.wait(t.Context())
		}
		var used sync.Map
		var desks, done atomic.Int32
		require.NoError(t, s.share(t.Context(), own, 20, c.limit, func(_ context.Context, d *desk, _ int) error {
			if _, known := used.LoadOrStore(d, nil); !known {
				desks.Add(1)
			}
			for int(desks.Load()) < c.want {
				runtime.Gosched()
			}
			done.Add(1)
			return nil
		}))
		assert.EqualValues(t, c.want, desks.Load())
		assert.EqualValues(t, 20, done.Load())
		assert.Len(t, s.taken, c.others+1)
	}
}

func TestFirstFailureEndsTheOtherLines(t *testing.T) {
	s, failure := newDesks(2), errors.New("first")
	own, err := s.wait(t.Context())
	require.NoError(t, err)
	assert.Equal(t, failure, s.share(t.Context(), own, 1000, 0, func(ctx context.Context, _ *desk, piece int) error {
		assert.Less(t, piece, 2)
		if piece == 1 {
			return failure
		}
		<-ctx.Done()
		return ctx.Err()
	}))
}
