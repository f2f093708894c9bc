package ocr

import (
	"context"
	"errors"
	"image"
	"runtime"
	"sync"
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
	r, w := open(t, toy()).recognizer, new(workspace)
	for width := 400; width < 424; width++ {
		guess := (width + int(r.slack.Load())) / r.stride
		_, _, err := r.read(t.Context(), w, raster.New(width, r.height), scan{})
		require.NoError(t, err)
		if width > 400+r.stride {
			assert.Len(t, w.steps, guess, "width %d", width)
		}
	}
}
