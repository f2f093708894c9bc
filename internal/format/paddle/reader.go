// Package paddle reads the files that Paddle exports for inference: the legacy ProgramDesc
// protobuf, Paddle 3's PIR JSON, and their weights. Both formats become the same kind of graph.
package paddle

import (
	"bytes"

	"github.com/tholepin/thole/internal/format"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/graph"
)

// Paddle's own files come first in a folder that also has a conversion of them.
func init() { format.Register(0, reader{}) }

type reader struct{}

// program is what a graph file holds.
type program struct {
	graph *graph.Graph
	// parameters has every stored value by name, whether or not the graph reads it.
	parameters map[string]*graph.Value
}

func (reader) Read(s format.Source, name string, weights bool) (*graph.Graph, error) {
	var p program
	err := s.Parse(name, s.Limits().GraphBytes, func(content format.Content) (err error) {
		p, err = parseProgram(content.Bytes, s.Limits())
		return err
	})
	if err != nil {
		return nil, s.Fault(name, err)
	}
	if !weights {
		return p.graph, nil
	}
	if err := readWeights(s, name, p.parameters); err != nil {
		return nil, err
	}
	for _, parameter := range p.parameters {
		p.graph.WeightBytes += int64(len(parameter.Const.Bytes()))
	}
	return p.graph, nil
}

// parseProgram keeps no reference to data.
func parseProgram(data []byte, limits limit.Limits) (program, error) {
	if isJSON(data) {
		return readPIR(bytes.Clone(bytes.TrimPrefix(data, byteOrderMark)), limits) // Its strings share the bytes.
	}
	return readLegacy(data, limits)
}
