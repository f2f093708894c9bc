package stopwatch

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTotalsAreInOrder(t *testing.T) {
	var times Times
	for _, s := range []Stage{Write, Crop, Write} {
		From(With(t.Context(), &times)).Start(s).Stop()
	}
	totals := times.Totals()
	require.Len(t, totals, 2)
	assert.Equal(t, []any{"crop", int64(1), "write", int64(2)}, []any{totals[0].Stage.String(), totals[0].Calls, totals[1].Stage.String(), totals[1].Calls})
}

func TestAbsentTimesAllocateNothing(t *testing.T) {
	ctx := t.Context()
	assert.Zero(t, testing.AllocsPerRun(10, func() { defer From(ctx).Start(Crop).Stop() }))
}
