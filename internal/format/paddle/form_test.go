package paddle

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/graph"
)

// requireListing checks a graph against its listing, whatever the indentation. A prime marks each
// further value of one name, and an underscore a value that is not set.
func requireListing(t *testing.T, g *graph.Graph, want string) {
	t.Helper()
	requireWellFormed(t, g)
	l := lister{labels: map[*graph.Value]string{nil: "_"}, counts: map[string]int{}}
	l.block(g.Main)
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(want)) {
		lines = append(lines, strings.TrimSpace(line))
	}
	require.Equal(t, strings.Join(lines, "\n"), strings.Join(l.lines, "\n"))
}

type lister struct {
	lines  []string
	labels map[*graph.Value]string
	counts map[string]int
}

func (l *lister) block(block *graph.Block) {
	l.lines = append(l.lines, "block("+l.values(block.Args)+")")
	for _, node := range block.Nodes {
		l.lines = append(l.lines, fmt.Sprintf("%s(%s) -> %s", node.Type, l.slots(node.Inputs), l.slots(node.Outputs)))
		for _, nested := range node.Blocks {
			l.block(nested)
		}
	}
	l.lines = append(l.lines, "yield("+l.values(block.Results)+")")
}

func (l *lister) slots(slots graph.Slots) string {
	var texts []string
	for _, name := range slices.Sorted(maps.Keys(slots)) {
		texts = append(texts, name+"="+l.values(slots[name]))
	}
	return strings.Join(texts, " ")
}

func (l *lister) values(values []*graph.Value) string {
	var labels []string
	for _, value := range values {
		if _, ok := l.labels[value]; !ok {
			l.labels[value] = value.Name + strings.Repeat("'", l.counts[value.Name])
			l.counts[value.Name]++
		}
		labels = append(labels, l.labels[value])
	}
	return strings.Join(labels, ",")
}

// requireWellFormed checks the contract of package graph, and returns the values that are read and
// never written, which must be parameters.
func requireWellFormed(t testing.TB, g *graph.Graph) []*graph.Value {
	t.Helper()
	require.NotEmpty(t, g.Main.Results)
	require.NotContains(t, g.Main.Results, (*graph.Value)(nil))
	require.Len(t, g.OutputNames, len(g.Main.Results))
	c := formChecker{t: t, written: map[*graph.Value]bool{}, visible: map[*graph.Value]bool{nil: true}}
	c.block(g.Main)
	return c.parameters
}

type formChecker struct {
	t                testing.TB
	written, visible map[*graph.Value]bool
	parameters       []*graph.Value
}

func (c *formChecker) block(block *graph.Block) {
	var local []*graph.Value
	write := func(values []*graph.Value) {
		for _, value := range values {
			if value != nil {
				require.False(c.t, c.written[value] || c.visible[value], "%s is written twice, or after it is read", value.Name)
				c.written[value], c.visible[value], local = true, true, append(local, value)
			}
		}
	}
	write(block.Args)
	for _, node := range block.Nodes {
		c.control(node)
		for _, values := range node.Inputs {
			c.read(values)
		}
		for _, nested := range node.Blocks {
			c.block(nested)
		}
		for _, values := range node.Outputs {
			write(values)
		}
	}
	c.read(block.Results)
	for _, value := range local {
		delete(c.visible, value)
	}
}

func (c *formChecker) read(values []*graph.Value) {
	for _, value := range values {
		if !c.visible[value] {
			require.False(c.t, c.written[value], "%s is read outside its block", value.Name)
			c.visible[value], c.parameters = true, append(c.parameters, value)
		}
	}
}

func (c *formChecker) control(node *graph.Node) {
	require.NotEmpty(c.t, node.Source)
	results := len(node.Outputs["Out"])
	switch node.Type {
	case "while":
		require.Len(c.t, node.Inputs["Condition"], 1)
		require.Len(c.t, node.Inputs["X"], results)
		require.Len(c.t, node.Blocks, 1)
		require.Len(c.t, node.Blocks[0].Args, results)
		require.Len(c.t, node.Blocks[0].Results, 1+results)
	case "conditional_block":
		require.Len(c.t, node.Inputs["Cond"], 1)
		require.Len(c.t, node.Blocks, 2)
		for _, branch := range node.Blocks {
			require.Empty(c.t, branch.Args)
			require.Len(c.t, branch.Results, results)
		}
	}
}
