package thole

import (
	"fmt"
	"slices"

	"github.com/tholepin/thole/internal/base/access"
	"github.com/tholepin/thole/internal/base/limit"
)

// Option changes how a model is loaded and run. A nil one changes nothing.
type Option func(*settings)

type settings struct {
	threads   int
	backend   string
	precision string
	noPasses  bool
	limits    limit.Limits
	// classes is that of access.WithBestClass.
	classes *int
	// label is that of WithProfileLabels, or nil without it.
	label *string
}

func init() {
	access.WithBestClass = func(classes *int) any { return Option(func(s *settings) { s.classes = classes }) }
}

// WithThreads caps the threads that one run uses. The default, 0, lets a run use every core that
// other runs leave idle.
func WithThreads(n int) Option { return func(s *settings) { s.threads = n } }

// WithBackend forces a set of kernels: "avx512", "avx2", "neon" or "purego". The default, "", is
// the one that the environment variable THOLE_BACKEND names, or else the best that the CPU can run.
func WithBackend(name string) Option { return func(s *settings) { s.backend = name } }

// WithPrecision chooses "float32", which is the default, or "int8". With int8, pointwise
// convolutions and matrix products round their weights at load and their inputs at each run, and
// results are no longer within the tolerances of float32. On a CPU where that would be no faster,
// the model runs in float32: [Model.Precision] tells.
func WithPrecision(name string) Option { return func(s *settings) { s.precision = name } }

// WithoutPasses runs each operator as it stands in the file: nothing is folded, fused, reordered or
// moved to another layout. That is slow, and tells whether a wrong result comes from those steps.
func WithoutPasses() Option { return func(s *settings) { s.noPasses = true } }

// Limits bounds what a model may ask of the process. Whatever would go beyond one is refused with
// [ErrLimit]. A field that is zero has its default, which is well above what real models need.
// To bound the time of a run, give its context a deadline.
type Limits struct {
	// Memory is the bytes that one run may hold: its outputs, its intermediate tensors and its
	// threads' scratch memory, but not its inputs or the weights. Loading may allocate as much, beside
	// what is in proportion to the weights. The default is 8 GiB or, on Linux, three quarters of the
	// machine's or the container's memory if that is less. Where int has 32 bits, 1 GiB is the most.
	Memory int64
	// GraphBytes is the size of the graph file. The default is 128 MiB, and 2 GiB is the most.
	GraphBytes int64
	// Operators is the number of operators in the graph. The default is 200,000.
	Operators int
	// Nesting is the depth of loops and branches. The default is 32, and 1,000 is the most.
	Nesting int
	// Rank is the number of dimensions of a tensor in a run. The default, 9, is the most, as in Paddle.
	Rank int
	// LoopTrips is the number of trips that all the loops of one run may make. The default is 250,000.
	LoopTrips int
}

// WithLimits replaces the default limits.
func WithLimits(limits Limits) Option { return func(s *settings) { s.limits = limit.Limits(limits) } }

func settingsOf(options []Option) (settings, error) {
	var chosen settings
	for _, option := range options {
		if option != nil {
			option(&chosen)
		}
	}
	if chosen.threads < 0 {
		return chosen, fmt.Errorf("the number of threads cannot be negative, got %d", chosen.threads)
	}
	if !slices.Contains([]string{"", "float32", "int8"}, chosen.precision) {
		return chosen, fmt.Errorf("the precision must be float32 or int8, got %q", chosen.precision)
	}
	err := chosen.limits.Check()
	chosen.limits = chosen.limits.Resolved()
	return chosen, err
}
