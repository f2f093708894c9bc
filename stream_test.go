package thole_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/tensor"
)

func ExampleStream() {
	model, err := thole.Load("examples/digits/model")
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	pictures, err := tensor.LoadNPY("examples/digits/digits.npy")
	if err != nil {
		log.Fatal(err)
	}

	requests := slices.Values([]map[string]*tensor.Tensor{{"x": pictures}, {"y": pictures}, {"x": pictures}})
	for outputs, err := range thole.Stream(context.Background(), requests, model.Run) {
		if err != nil {
			fmt.Println("bad input:", errors.Is(err, thole.ErrInput))
			continue
		}
		fmt.Println(outputs[0].Shape())
	}
	// Output:
	// [10,10]
	// bad input: true
	// [10,10]
}

var errOdd = errors.New("odd")

// upTo yields 0 to n-1, and counts them in drawn.
func upTo(n int, drawn *atomic.Int32) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range n {
			drawn.Add(1)
			if !yield(i) {
				return
			}
		}
	}
}

func echo(_ context.Context, i int) (int, error) { return i, nil }

func TestStreamKeepsOrderAndErrors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		delays := rand.New(rand.NewPCG(1, 2)).Perm(500)
		results := thole.Stream(t.Context(), upTo(len(delays), new(atomic.Int32)), func(_ context.Context, i int) (int, error) {
			time.Sleep(time.Duration(delays[i]))
			return i, []error{nil, errOdd}[i%2]
		}, thole.WithParallelism(7))
		for range 2 { // The sequence can be used again.
			want := 0
			for got, err := range results {
				require.Equal(t, want, got)
				require.Equal(t, want%2 == 1, errors.Is(err, errOdd))
				want++
			}
			assert.Equal(t, len(delays), want)
		}
	})
}

func TestStreamBounds(t *testing.T) {
	cores := runtime.GOMAXPROCS(0)
	for _, c := range []struct {
		options       []thole.StreamOption
		calls, window int
	}{
		{nil, cores, 32 * cores},
		{[]thole.StreamOption{thole.WithParallelism(-1), thole.WithWindow(-1)}, cores, 32 * cores},
		{[]thole.StreamOption{thole.WithParallelism(5)}, 5, 160},
		{[]thole.StreamOption{thole.WithParallelism(5), thole.WithWindow(1)}, 1, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			var drawn, calls atomic.Int32
			go func() {
				time.Sleep(time.Second)
				assert.EqualValues(t, c.calls, calls.Load())
				assert.EqualValues(t, c.window, drawn.Load())
			}()
			for _, err := range thole.Stream(t.Context(), upTo(1e6, &drawn), func(_ context.Context, i int) (int, error) {
				calls.Add(1)
				time.Sleep(time.Minute)
				return i, nil
			}, c.options...) {
				require.NoError(t, err)
				break
			}
		})
	}
}

func TestStreamTakesAnyOption(t *testing.T) {
	for _, option := range []thole.StreamOption{nil, thole.WithWindow(math.MaxInt), thole.WithParallelism(math.MaxInt)} {
		var got []int
		for i, err := range thole.Stream(t.Context(), slices.Values([]int{4, 5, 6}), echo, option) {
			require.NoError(t, err)
			got = append(got, i)
		}
		assert.Equal(t, []int{4, 5, 6}, got)
	}
}

func TestStreamWorksPastASlowInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		for _, err := range thole.Stream(t.Context(), upTo(61, new(atomic.Int32)), func(_ context.Context, i int) (int, error) {
			if i == 0 {
				time.Sleep(59 * time.Second)
			}
			time.Sleep(time.Second)
			return i, nil
		}, thole.WithParallelism(2)) {
			require.NoError(t, err)
			assert.Equal(t, time.Minute, time.Since(start))
		}
	})
}

func TestStreamYieldsAndStopsWhileInputsBlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pipe := make(chan int, 1)
		defer close(pipe)
		inputs := func(yield func(int) bool) {
			for i := range pipe {
				if !yield(i) {
					return
				}
			}
		}
		pipe <- 0
		last := 0
		for i, err := range thole.Stream(t.Context(), inputs, echo) {
			require.NoError(t, err)
			if last = i; last == 3 {
				break
			}
			pipe <- last + 1
		}
		assert.Equal(t, 3, last)
	})
}

func TestStreamWaitsForCancelledCalls(t *testing.T) {
	for _, consumerStops := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			defer cancel()
			var running atomic.Int32
			var errs []error
			for _, err := range thole.Stream(ctx, upTo(1e6, new(atomic.Int32)), func(ctx context.Context, i int) (int, error) {
				if i < 2 {
					return i, nil
				}
				running.Add(1)
				defer running.Add(-1)
				<-ctx.Done()
				time.Sleep(time.Second)
				return i, errOdd
			}) {
				errs = append(errs, err)
				synctest.Wait()
				if consumerStops {
					break
				}
			}
			assert.Zero(t, running.Load())
			if consumerStops {
				assert.NoError(t, ctx.Err())
			} else {
				assert.Equal(t, []error{nil, nil, context.DeadlineExceeded}, errs)
			}
		})
	}
}

func TestStreamTellsInputsThatEndedWithTheContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var errs []error
	for _, err := range thole.Stream(ctx, func(func(int) bool) { cancel() }, echo) {
		errs = append(errs, err)
	}
	assert.Equal(t, []error{context.Canceled}, errs)
}

func TestStreamCrashesReachTheConsumerInTurn(t *testing.T) {
	for name, crash := range map[string]func(){"panic": func() { panic(errOdd) }, "Goexit": runtime.Goexit} {
		for _, results := range []iter.Seq2[int, error]{
			thole.Stream(t.Context(), upTo(9, new(atomic.Int32)), func(_ context.Context, i int) (int, error) {
				if i >= 2 {
					crash()
				}
				return i, nil
			}),
			thole.Stream(t.Context(), func(yield func(int) bool) {
				if yield(0) && yield(1) {
					crash()
				}
			}, echo, thole.WithWindow(1)),
		} {
			var got []int
			recovered := make(chan any)
			go func() {
				defer func() { recovered <- recover() }()
				for i, err := range results {
					assert.NoError(t, err)
					got = append(got, i)
				}
				t.Error("the loop ended normally")
			}()
			if err, _ := (<-recovered).(error); name == "panic" {
				assert.ErrorIs(t, err, errOdd)
				assert.ErrorContains(t, err, "stream_test.go")
			}
			assert.Equal(t, []int{0, 1}, got, name)
		}
	}
}
