package mutatetest

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/format"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/testing/fixture"
)

const (
	// Small limits keep every run short, so that one which outlasts patience has hung.
	memoryLimit = 8 << 20
	tripLimit   = 200
	patience    = time.Minute
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "40", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// site is a node of a fixture, by its place in a walk of the graph.
type site struct {
	*fixture.Case
	node, nodes int
}

// corpus is the fixtures, and what they use of each operator.
type corpus struct {
	cases []*fixture.Case
	sites map[string][]site
	// attrs has the values that each attribute of each operator takes.
	attrs map[string]map[string][]any
}

var loadCorpus = sync.OnceValues(func() (*corpus, error) {
	paths, err := filepath.Glob(filepath.Join("..", "..", "operators", "testdata", "*.fixtures"))
	all := &corpus{sites: map[string][]site{}, attrs: map[string]map[string][]any{}}
	for _, path := range paths {
		cases, loading := fixture.Load(path)
		all.cases, err = append(all.cases, cases...), errors.Join(err, loading)
	}
	for _, c := range all.cases {
		err = errors.Join(err, all.index(c))
	}
	for name, sites := range all.sites {
		// A change to a small program is likelier to show in its outputs, and quicker to run.
		least := slices.MinFunc(sites, func(a, b site) int { return cmp.Compare(a.nodes, b.nodes) }).nodes
		all.sites[name] = slices.DeleteFunc(sites, func(s site) bool { return s.nodes > 2*least+8 })
	}
	return all, err
})

func (all *corpus) index(c *fixture.Case) error {
	g, err := format.FromFS(c.FS(), ".").ReadGraph()
	if err != nil {
		return err
	}
	nodes := nodesOf(g)
	for i, node := range nodes {
		all.sites[node.Type] = append(all.sites[node.Type], site{c, i, len(nodes)})
		if all.attrs[node.Type] == nil {
			all.attrs[node.Type] = map[string][]any{}
		}
		for name, value := range node.Attrs {
			all.attrs[node.Type][name] = append(all.attrs[node.Type][name], value)
		}
	}
	return nil
}

func fixtures(t require.TestingT) *corpus {
	all, err := loadCorpus()
	require.NoError(t, err)
	return all
}

func nodesOf(g *graph.Graph) (nodes []*graph.Node) {
	g.Main.Walk(func(node *graph.Node) { nodes = append(nodes, node) })
	return nodes
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

// requireNoFault fails if err is a recovered panic, or the end of the test's patience.
func requireNoFault(t require.TestingT, err error) {
	require.NotErrorIs(t, err, compute.ErrInternal)
	require.NotErrorIs(t, err, context.DeadlineExceeded)
}

// dice makes choices: first those that it has made before, and then new ones.
type dice struct {
	draw  func(n int) int
	rolls []int
	next  int
}

// roll returns a number below n.
func (d *dice) roll(n int) int {
	if d.next == len(d.rolls) {
		d.rolls = append(d.rolls, d.draw(n))
	}
	d.next++
	return d.rolls[d.next-1]
}

func pick[T any](d *dice, choices ...T) T { return choices[d.roll(len(choices))] }

// integer returns a number near usual, or one at which arithmetic is apt to go wrong.
func (d *dice) integer(usual int64) int64 {
	if d.roll(4) < 3 {
		return pick(d, usual+1, usual-1, 1, 0, -1, 2, 3, 2*usual, -usual, 5, -2, 7, 16, 33)
	}
	return pick[int64](d, 1000, 1<<15, 1<<16+1, 1<<30, 1<<31-1, -1<<31, 1<<32, 1<<40, 1<<62, 1<<63-1, -1<<63, -1000)
}
