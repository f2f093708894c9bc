package timing

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestSummarize(t *testing.T) {
	for n, want := range map[int]Times{
		1:   {First: 7, Min: 2, Median: 2, P95: 2, PerSecond: 0.5},
		19:  {First: 7, Min: 2, Median: 20, P95: 38, PerSecond: 9.5},
		100: {First: 7, Min: 2, Median: 101, P95: 190, PerSecond: 50},
	} {
		var times []time.Duration
		for i := range n {
			times = append(times, time.Duration(2*(n-i)))
		}
		assert.Equal(t, want, summarize(7, times, 2*time.Second))
	}
}
