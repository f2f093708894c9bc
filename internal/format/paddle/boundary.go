package paddle

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tholepin/thole/internal/graph"
)

// port is one of a model's inputs or outputs.
type port struct {
	name   string
	column int64
	value  *graph.Value
}

// boundary gathers what a program feeds and fetches.
type boundary struct {
	feeds, fetches []port
}

// newPort places a value by the attribute col, or else after the ports that came before it.
func newPort(name string, value *graph.Value, attrs graph.Attrs, before []port) port {
	column, ok := attrs["col"].(int64)
	if !ok {
		column = int64(len(before))
	}
	return port{name, column, value}
}

func (b *boundary) feed(value *graph.Value, attrs graph.Attrs) {
	b.feeds = append(b.feeds, newPort(value.Name, value, attrs, b.feeds))
}

func (b *boundary) fetch(name string, value *graph.Value, attrs graph.Attrs) {
	b.fetches = append(b.fetches, newPort(name, value, attrs, b.fetches))
}

// graph makes the ports the arguments and results of main.
func (b *boundary) graph(format graph.Format, main *graph.Block) (*graph.Graph, error) {
	if len(b.fetches) == 0 {
		return nil, errNoOutputs
	}
	byColumn := func(x, y port) int { return cmp.Compare(x.column, y.column) }
	slices.SortStableFunc(b.feeds, byColumn)
	slices.SortStableFunc(b.fetches, byColumn)

	g := &graph.Graph{Format: format, Main: main}
	fed := map[string]bool{}
	for _, input := range b.feeds {
		if fed[input.name] {
			return nil, fmt.Errorf("two inputs are named %q", input.name)
		}
		fed[input.name] = true
		main.Args = append(main.Args, input.value)
	}
	for _, output := range b.fetches {
		if output.value == nil {
			return nil, fmt.Errorf("nothing writes the output %q", output.name)
		}
		main.Results = append(main.Results, output.value)
		g.OutputNames = append(g.OutputNames, output.name)
	}
	return g, nil
}
