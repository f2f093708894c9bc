package workers

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// await blocks until the condition holds. Its deadline only turns a hang into a failure.
func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, 100*time.Microsecond, what)
}

func awaitQueue(t *testing.T, length int) {
	t.Helper()
	await(t, "requests to queue", func() bool { return int(pool.waiting.Load()) == length })
}

// withTokens sizes the pool for one test, and checks afterwards that every token came back.
func withTokens(t *testing.T, size int) {
	previous := runtime.GOMAXPROCS(size)
	await(t, "the pool to follow GOMAXPROCS", func() bool { return Size() == size })
	t.Cleanup(func() {
		await(t, "the tokens to come back", func() bool { return pool.held.Load() == 0 && pool.waiting.Load() == 0 })
		runtime.GOMAXPROCS(previous)
	})
}

func acquireLater(ctx context.Context) <-chan error {
	result := make(chan error, 1)
	go func() { result <- Acquire(ctx) }()
	return result
}

func TestWaitingRequestsAreServedInOrder(t *testing.T) {
	withTokens(t, 2)
	require.NoError(t, Acquire(t.Context()))
	require.NoError(t, Acquire(t.Context()))
	var queue []<-chan error
	for i := range 3 {
		queue = append(queue, acquireLater(t.Context()))
		awaitQueue(t, i+1)
	}
	for i, result := range queue {
		Release()
		require.NoError(t, <-result)
		assert.EqualValues(t, len(queue)-i-1, pool.waiting.Load())
		assert.EqualValues(t, 2, pool.held.Load())
	}
	Release()
	Release()
}

func TestACancelledRequestTakesNoToken(t *testing.T) {
	withTokens(t, 1)
	ctx, cancel := context.WithCancel(t.Context())
	require.NoError(t, Acquire(ctx))
	cancelled := acquireLater(ctx)
	awaitQueue(t, 1)
	patient := acquireLater(t.Context())
	awaitQueue(t, 2)

	cancel()
	require.ErrorIs(t, <-cancelled, context.Canceled)
	Release()
	require.NoError(t, <-patient)
	Release()
	assert.ErrorIs(t, Acquire(ctx), context.Canceled, "with a token free")
}

func TestATokenGrantedAtCancellationGoesToTheNextInLine(t *testing.T) {
	var p tokenPool
	p.size.Store(1)
	first, second := make(chan struct{}), make(chan struct{})
	p.queue = append(p.queue, waiter{granted: first}, waiter{granted: second})
	p.waiting.Store(2)
	p.grant()
	<-first
	p.withdraw(first)
	<-second
	assert.EqualValues(t, 1, p.held.Load())
	assert.Zero(t, p.waiting.Load())
}

func TestAWaitingRequestGetsATokenThatThePoolGains(t *testing.T) {
	withTokens(t, 1)
	require.NoError(t, Acquire(t.Context()))
	first := acquireLater(t.Context())
	awaitQueue(t, 1)
	withTokens(t, 3)
	require.NoError(t, Acquire(t.Context()))
	require.NoError(t, <-first)
	for range 3 {
		Release()
	}
}

func TestNoMoreGoroutinesComputeThanThereAreTokens(t *testing.T) {
	const tokens, pieces = 3, 7
	withTokens(t, tokens)
	var computing, done, started atomic.Int32
	job := jobFunc(func(_, _ int) {
		assert.LessOrEqual(t, int(computing.Add(1)), tokens)
		runtime.Gosched()
		computing.Add(-1)
		done.Add(1)
	})
	var group sync.WaitGroup
	for client := range 8 {
		group.Go(func() {
			var team Team
			for range 10 + 10*client {
				ctx, cancel := context.WithCancel(t.Context())
				if client%2 == 0 {
					go cancel()
				}
				if Acquire(ctx) == nil {
					started.Add(1)
					team.Begin(0)
					team.Run(job, pieces, team.Recruit(tokens))
					team.End()
					Release()
				}
				cancel()
			}
		})
	}
	group.Wait()
	assert.Equal(t, pieces*started.Load(), done.Load())
}

func TestAShrunkenPoolAdmitsNoMoreThanItsNewSize(t *testing.T) {
	withTokens(t, 2)
	require.NoError(t, Acquire(t.Context()))
	require.NoError(t, Acquire(t.Context()))
	withTokens(t, 1)
	third := acquireLater(t.Context())
	awaitQueue(t, 1)
	Release()
	assert.EqualValues(t, 1, pool.waiting.Load())
	Release()
	require.NoError(t, <-third)
	Release()
}

func TestOnlyThoseWhoTakeTurnsGiveWayToEachOther(t *testing.T) {
	withTokens(t, 1)
	turns := TakingTurns(t.Context())
	require.NoError(t, Acquire(turns))
	for _, pair := range [][2]context.Context{{t.Context(), turns}, {turns, t.Context()}} {
		waiter := acquireLater(pair[1])
		awaitQueue(t, 1)
		GiveWay(pair[0])
		assert.Empty(t, waiter)
		Release()
		require.NoError(t, <-waiter)
	}

	var served atomic.Bool
	go func() {
		if Acquire(turns) == nil {
			served.Store(true)
			Release()
		}
	}()
	awaitQueue(t, 1)
	require.NoError(t, Polling(turns).Err())
	assert.True(t, served.Load())
	assert.EqualValues(t, 1, pool.held.Load())
	Release()
}

func TestAResponsiveProcessHasNoMoreTokens(t *testing.T) {
	cores := runtime.GOMAXPROCS(0)
	undo := KeepResponsive()
	assert.Equal(t, cores+1, runtime.GOMAXPROCS(0))
	assert.Equal(t, cores, Size())
	undo()
	assert.Equal(t, cores, runtime.GOMAXPROCS(0))
	assert.Equal(t, cores, Size())
}
