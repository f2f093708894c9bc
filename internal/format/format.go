// Package format finds a model's files, and has the reader of their format make a graph of them.
// Package readers registers every reader.
//
// Files are not trusted: whatever they hold, the result is a graph or a *FileError.
package format

import (
	"cmp"
	"slices"

	"github.com/tholepin/thole/internal/graph"
)

// Reader reads one family of model files. Names are paths in a source's file system.
type Reader interface {
	// UsualNames lists the names that the format's own tools give a graph, the preferred first.
	UsualNames() []string
	// IsGraph reports whether a file is meant as a graph. A damaged one counts, so that it gets the blame.
	IsGraph(files Listing, name string) bool
	// WeightFiles lists the names that the one file with a graph's weights may have, the preferred
	// first. If scattered is set and none of them is there, the weights are in files of any name.
	WeightFiles(graph string) (names []string, scattered bool)
	// HoldsWeights reports whether a graph file usually has its weights inside, and needs none of WeightFiles.
	HoldsWeights() bool
	// Accepts reports whether a file's first bytes, up to HeadBytes of them, can start a graph.
	Accepts(head []byte) bool
	// Read reads a graph. Without weights, its parameters have their declared type and shape, and no Const.
	Read(s Source, name string, weights bool) (*graph.Graph, error)
}

// Listing is what a reader may ask about files before it reads any.
type Listing interface {
	// IsFile is false only if there is nothing or a folder at name: other faults show on opening.
	IsFile(name string) bool
	// Head returns a file's first bytes, or nil if they cannot be had.
	Head(name string) []byte
}

// HeadBytes is how much of a file is enough to tell its kind.
const HeadBytes = 256

type registered struct {
	Reader
	rank int
}

var readers []registered

// Register adds a reader. Where a folder has graphs of several formats, the lowest rank is read.
// It is called only from init functions.
func Register(rank int, reader Reader) {
	readers = append(readers, registered{reader, rank})
	slices.SortFunc(readers, func(a, b registered) int { return cmp.Compare(a.rank, b.rank) })
}

// WeightFiles is that of the reader whose graph the file is, and gives nothing for any other file.
func WeightFiles(files Listing, graph string) (names []string, scattered bool) {
	for _, reader := range readers {
		if reader.IsGraph(files, graph) {
			return reader.WeightFiles(graph)
		}
	}
	return nil, false
}

// IsGraph reports whether any reader takes the file for a graph.
func IsGraph(files Listing, name string) bool {
	return slices.ContainsFunc(readers, func(r registered) bool { return r.IsGraph(files, name) })
}

// isComplete is false for a graph whose weights are plainly not there.
func isComplete(files Listing, reader Reader, graph string) bool {
	names, scattered := reader.WeightFiles(graph)
	return reader.HoldsWeights() || scattered || slices.ContainsFunc(names, files.IsFile)
}
