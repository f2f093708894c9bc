package format

import (
	"fmt"
	"slices"
	"strings"
)

// FileNamer is a Reader whose graphs name the files that hold their weights.
type FileNamer interface {
	// NamedFiles lists those files as the graph spells them: relative to its folder.
	NamedFiles(s Source, graph string) ([]string, error)
}

// NamedFiles is that of the reader whose graph file the source is, and gives nothing for any other file.
func (s Source) NamedFiles() ([]string, error) {
	for _, reader := range readers {
		if namer, ok := reader.Reader.(FileNamer); ok && reader.IsGraph(s, s.path) {
			return namer.NamedFiles(s, s.path)
		}
	}
	return nil, nil
}

// Choose picks the graphs worth fetching from the names at the top of a listing. They are those of the format
// that Read would choose: the first that has a graph with its weights, or else the first that has any graph.
// Graphs that hold their weights are large, and often variants of one model, so of those it takes one.
func Choose(files Listing, names []string) ([]string, error) {
	var weightless []string
	for _, reader := range readers {
		graphs := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !reader.IsGraph(files, name) })
		if len(graphs) > 1 && reader.HoldsWeights() {
			return usualGraph(reader, graphs)
		}
		if slices.ContainsFunc(graphs, func(name string) bool { return isComplete(files, reader, name) }) {
			return graphs, nil
		}
		if len(weightless) == 0 {
			weightless = graphs
		}
	}
	return weightless, nil
}

func usualGraph(reader Reader, graphs []string) ([]string, error) {
	for _, name := range reader.UsualNames() {
		if slices.Contains(graphs, name) {
			return []string{name}, nil
		}
	}
	return nil, fmt.Errorf("there are several graphs (%.500q)", strings.Join(graphs, ", "))
}
