package workers

import (
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type jobFunc func(seat, piece int)

func (f jobFunc) Do(seat, piece int) { f(seat, piece) }

// begin starts a request that lasts until the test ends.
func begin(t *testing.T, threads int) *Team {
	require.NoError(t, Acquire(t.Context()))
	team := new(Team)
	team.Begin(threads)
	t.Cleanup(func() {
		team.End()
		Release()
	})
	return team
}

// summon keeps a helper in seat 1 until the condition holds. One may have run out of patience
// before the job opened.
func summon(team *Team, condition func() bool) {
	for !condition() {
		team.Recruit(2)
		runtime.Gosched()
	}
}

func TestRecruitingIsBoundedByTheRequestAndThePool(t *testing.T) {
	for name, c := range map[string]struct{ tokens, others, threads, want, width int }{
		"the pool":       {tokens: 3, want: 9, width: 3},
		"the request":    {tokens: 4, threads: 2, want: 9, width: 2},
		"the job":        {tokens: 4, threads: 9, want: 2, width: 2},
		"other requests": {tokens: 3, others: 2, want: 9, width: 1},
	} {
		t.Run(name, func(t *testing.T) {
			withTokens(t, c.tokens)
			for range c.others {
				begin(t, 0)
			}
			assert.Equal(t, c.width, begin(t, c.threads).Recruit(c.want))
		})
	}
}

// The counts are not atomic, so the race detector also checks that a seat has one goroutine at a
// time and that Run publishes the helpers' writes.
func TestEveryPieceRunsOnce(t *testing.T) {
	const seats = 4
	withTokens(t, seats)
	team := begin(t, 0)
	for round := range 500 {
		runs, bySeat := make([]int, round%23), make([]int, team.Recruit(1+round%seats))
		team.Run(jobFunc(func(seat, piece int) {
			runs[piece]++
			bySeat[seat]++
			runtime.Gosched()
		}), len(runs), len(bySeat))
		require.Equal(t, slices.Repeat([]int{1}, len(runs)), runs)
	}
}

func TestTheOwnerStealsFromTheFarEndOfAnEmptySeat(t *testing.T) {
	var order []int
	new(Team).Run(jobFunc(func(_, piece int) { order = append(order, piece) }), 8, 2)
	assert.Equal(t, []int{0, 1, 2, 3, 7, 6, 5, 4}, order)
}

func TestAHelperStealsFromASlowOwner(t *testing.T) {
	withTokens(t, 2)
	team := begin(t, 0)
	var order []int
	var helped atomic.Int32
	team.Run(jobFunc(func(seat, piece int) {
		if seat == 0 {
			summon(team, func() bool { return helped.Load() == 7 })
			return
		}
		order = append(order, piece)
		helped.Add(1)
	}), 8, 2)
	assert.Equal(t, []int{4, 5, 6, 7, 3, 2, 1}, order)
}

func TestAHelperYieldsItsTokenToARequest(t *testing.T) {
	withTokens(t, 2)
	team := begin(t, 0)
	var bySeat [2]atomic.Int32
	team.Run(jobFunc(func(seat, piece int) {
		bySeat[seat].Add(1)
		switch {
		case seat == 1:
			for pool.waiting.Load() == 0 {
				runtime.Gosched()
			}
		case piece == 0:
			summon(team, func() bool { return bySeat[1].Load() > 0 })
			require.NoError(t, Acquire(t.Context()))
			Release()
		}
	}), 8, 2)
	assert.EqualValues(t, 7, bySeat[0].Load())
	assert.EqualValues(t, 1, bySeat[1].Load())
}

func TestIdleHelpersParkAndAreReused(t *testing.T) {
	withTokens(t, 2)
	team := begin(t, 0)
	parked := func() int {
		require.Equal(t, 2, team.Recruit(2))
		await(t, "the helper to park", func() bool { return pool.held.Load() == 1 })
		pool.mu.Lock()
		defer pool.mu.Unlock()
		return len(pool.parked)
	}
	first := parked()
	assert.Positive(t, first)
	assert.Equal(t, first, parked())
}

// A goroutine that waits on a channel, with no timer, costs no CPU.
func TestEveryHelperBlocksOnceTheRequestHasEnded(t *testing.T) {
	withTokens(t, 4)
	team := begin(t, 0)
	team.Run(jobFunc(func(int, int) {}), 16, team.Recruit(4))
	team.End()
	stacks := make([]byte, 1<<20)
	await(t, "the helpers to block", func() bool {
		helpers := 0
		for stack := range strings.SplitSeq(string(stacks[:runtime.Stack(stacks, true)]), "\n\n") {
			if strings.Contains(stack, "(*helper).serve") {
				if !strings.Contains(stack, "[chan receive") {
					return false
				}
				helpers++
			}
		}
		return helpers > 0
	})
}
