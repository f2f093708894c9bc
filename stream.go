package thole

import (
	"context"
	"fmt"
	"iter"
	"runtime"
	"runtime/debug"
	"sync"
)

const (
	// windowPerCall lets one input take this many times as long as the others before a core goes idle.
	windowPerCall = 32
	// The queues and the goroutines are made at the start, so their numbers must be bounded.
	maxWindow      = 1 << 20
	maxParallelism = 1 << 12
)

// StreamOption changes how [Stream] spreads its work.
type StreamOption func(*streamSettings)

type streamSettings struct{ parallelism, window int }

// WithParallelism sets how many calls a stream makes at once. The default, for any n below 1, is
// GOMAXPROCS, and 4,096 is the most. More than the default helps only if the calls also wait, for
// a disk or a network.
func WithParallelism(n int) StreamOption { return func(s *streamSettings) { s.parallelism = n } }

// WithWindow sets how many inputs a stream may have taken and not yet yielded. The default, for any
// n below 1, is 32 times the parallelism, and 1,048,576 is the most. Lower it if results are large.
func WithWindow(n int) StreamOption { return func(s *streamSettings) { s.window = n } }

// Stream calls do on each input, one call per core, and yields each result with its error in the
// order of the inputs. A failed input does not stop the rest. A result is yielded as soon as it and
// those before it are ready, even while inputs is waiting for more. To know which input a result or
// an error is for, count them, or have do put the input in its result.
//
// If ctx ends first, the last pair is a zero result and ctx.Err(). Then, or when the consumer stops,
// the calls in progress are cancelled, and the loop ends once they have returned.
//
// The inputs are drawn on another goroutine, ahead of the calls, so they must not share a buffer.
// A stream that stops early does not wait for that goroutine, which may be blocked in a read: it
// ends when inputs next yields. A panic in do or in inputs is raised in the consumer, in its turn,
// as an error that holds the first panic's value and stack.
func Stream[In, Out any](ctx context.Context, inputs iter.Seq[In], do func(context.Context, In) (Out, error), options ...StreamOption) iter.Seq2[Out, error] {
	return func(yield func(Out, error) bool) {
		s := newStream[In, Out](options)
		running, cancel := context.WithCancel(ctx)
		var calls sync.WaitGroup
		defer calls.Wait()
		defer cancel()
		go s.feed(running, inputs)
		for range s.parallelism {
			calls.Go(func() { s.work(running, do) })
		}
		for {
			next, more := receive(ctx, s.ordered)
			if more {
				receive(ctx, next.done)
			}
			// This comes first because the end of ctx may be what failed the call or ended the inputs.
			if err := ctx.Err(); err != nil {
				var none Out
				yield(none, err)
				return
			}
			if !more {
				return
			}
			if next.crash != nil {
				next.crash()
			}
			if !yield(next.out, next.err) {
				return
			}
			<-s.taken
		}
	}
}

// stream is one pass over the inputs. Each call is in both queues, which are as long as the window.
type stream[In, Out any] struct {
	parallelism      int
	taken            chan struct{} // an element for each input in the window
	ordered, waiting chan *streamCall[In, Out]
}

type streamCall[In, Out any] struct {
	in    In
	out   Out
	err   error
	crash func() // repeats a panic or a Goexit
	done  chan struct{}
}

func newStream[In, Out any](options []StreamOption) *stream[In, Out] {
	var s streamSettings
	for _, option := range options {
		if option != nil {
			option(&s)
		}
	}
	if s.parallelism < 1 {
		s.parallelism = runtime.GOMAXPROCS(0)
	}
	s.parallelism = min(s.parallelism, maxParallelism)
	if s.window < 1 {
		s.window = windowPerCall * s.parallelism
	}
	s.window = min(s.window, maxWindow)
	return &stream[In, Out]{
		parallelism: min(s.parallelism, s.window),
		taken:       make(chan struct{}, s.window),
		ordered:     make(chan *streamCall[In, Out], s.window),
		waiting:     make(chan *streamCall[In, Out], s.window),
	}
}

// feed queues the inputs. It claims a place in the window before it draws each one.
func (s *stream[In, Out]) feed(ctx context.Context, inputs iter.Seq[In]) {
	claim := func() bool {
		select {
		case s.taken <- struct{}{}:
		case <-ctx.Done():
		}
		return ctx.Err() == nil
	}
	end := &streamCall[In, Out]{done: make(chan struct{})}
	defer func() {
		if end.crash != nil && ctx.Err() == nil {
			s.ordered <- end
		}
		close(s.ordered)
	}()
	end.run(func() {
		if !claim() {
			return
		}
		for in := range inputs {
			call := &streamCall[In, Out]{in: in, done: make(chan struct{})}
			s.ordered <- call
			s.waiting <- call
			if !claim() {
				return
			}
		}
	})
}

func (s *stream[In, Out]) work(ctx context.Context, do func(context.Context, In) (Out, error)) {
	for {
		call, ok := receive(ctx, s.waiting)
		if !ok {
			return
		}
		call.run(func() {
			in := call.in
			call.in = *new(In) // The result may wait long, and must not keep its input alive.
			call.out, call.err = do(ctx, in)
		})
	}
}

// run calls f and marks the call as done, however f ends.
func (c *streamCall[In, Out]) run(f func()) {
	defer close(c.done)
	defer func() {
		if value := recover(); value != nil {
			err := panicError(value)
			c.crash = func() { panic(err) }
		}
	}()
	c.crash = runtime.Goexit
	f()
	c.crash = nil
}

// panicError adds the panicking goroutine's stack to its value, and wraps a value that is an error.
func panicError(value any) error {
	err, ok := value.(error)
	if !ok {
		err = fmt.Errorf("%v", value)
	}
	return fmt.Errorf("%w\n\n%s", err, debug.Stack())
}

// receive reports false if the channel is closed or ctx has ended.
func receive[T any](ctx context.Context, from <-chan T) (value T, ok bool) {
	select {
	case value, ok = <-from:
	case <-ctx.Done():
	}
	return value, ok && ctx.Err() == nil
}
