// Package limit holds the bounds on what a model may ask of the process, and their defaults.
// docs/limits.md explains them.
package limit

import (
	"cmp"
	"errors"
	"fmt"
	"math"
)

// Err marks whatever a limit refuses.
var Err = errors.New("limit exceeded")

// Errorf returns an error that wraps Err.
func Errorf(format string, args ...any) error {
	return fmt.Errorf("%w: %w", Err, fmt.Errorf(format, args...))
}

// Limits is thole.Limits, which describes the fields.
type Limits struct {
	Memory     int64
	GraphBytes int64
	Operators  int
	Nesting    int
	Rank       int
	LoopTrips  int
}

// No setting goes beyond these.
const (
	// MostRank is Paddle's own bound.
	MostRank = 9
	// mostMemory keeps the sum of any two sizes within an int.
	mostMemory = min(math.MaxInt/2, 1<<42)
	// mostGraphBytes is protobuf's bound, which binds Paddle too.
	mostGraphBytes = math.MaxInt32
	// mostNesting bounds the recursion of all that walks a graph.
	mostNesting = 1000
)

// DefaultMemory leaves a quarter of a small machine or container to the rest of the process.
func DefaultMemory() int64 { return min(8<<30, Machine()/4*3, mostMemory) }

// Check refuses negative limits.
func (l Limits) Check() error {
	if min(l.Memory, l.GraphBytes) < 0 || min(l.Operators, l.Nesting, l.Rank, l.LoopTrips) < 0 {
		return fmt.Errorf("a limit cannot be negative, got %+v", l)
	}
	return nil
}

// Resolved returns the limits that are in force: the default for each that is zero.
func (l Limits) Resolved() Limits {
	return Limits{
		Memory:     min(cmp.Or(l.Memory, DefaultMemory()), mostMemory),
		GraphBytes: min(cmp.Or(l.GraphBytes, 128<<20), mostGraphBytes),
		Operators:  cmp.Or(l.Operators, 200_000),
		Nesting:    min(cmp.Or(l.Nesting, 32), mostNesting),
		Rank:       min(cmp.Or(l.Rank, MostRank), MostRank),
		LoopTrips:  cmp.Or(l.LoopTrips, 250_000),
	}
}

// LoadMemory returns what folding and packing may allocate for so many bytes of weights. Weights
// that are stored as int8 and packed for Winograd grow sixteenfold.
func (l Limits) LoadMemory(weights int64) int64 {
	const growth = 16
	return min(l.Memory+growth*weights, max(l.Memory, Machine()/4*3), mostMemory)
}

// Bytes formats a size for an error.
func Bytes(n int64) string {
	if n < 1<<10 {
		return fmt.Sprintf("%d bytes", n)
	}
	size, unit := float64(n)/(1<<10), 0
	for ; size >= 1<<10; unit++ {
		size /= 1 << 10
	}
	return fmt.Sprintf("%.4g %ciB", size, "KMGTPE"[unit])
}
