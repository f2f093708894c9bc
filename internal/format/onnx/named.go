package onnx

import (
	"maps"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tholepin/thole/internal/format"
	"github.com/tholepin/thole/internal/format/wire"
)

// messageKind is a message on the way from a model to the location of a tensor's external data.
type messageKind int

const (
	inModel messageKind = iota + 1
	inGraph
	inNode
	inAttribute
	inTensor
	inEntry
)

// inner gives the fields of each message that lead on.
var inner = map[messageKind]map[protowire.Number]messageKind{
	inModel:     {modelGraph: inGraph},
	inGraph:     {graphNode: inNode, graphInitializer: inTensor},
	inNode:      {nodeAttribute: inAttribute},
	inAttribute: {protowire.Number(tensorKind + 1): inTensor, protowire.Number(graphKind + 1): inGraph},
	inTensor:    {tensorExternal: inEntry},
}

var _ format.FileNamer = reader{}

// NamedFiles lowers nothing, so that it also serves for a model that needs higher limits than the defaults.
func (reader) NamedFiles(s format.Source, graph string) ([]string, error) {
	const deepest = 1000 // It bounds the stack.
	d, locations := wire.Decoder{Subject: "ONNX model"}, map[string]bool{}
	var walk func(message []byte, at messageKind, depth int)
	walk = func(message []byte, at messageKind, depth int) {
		if at == inEntry && string(d.Find(message, entryKey).Bytes) == "location" {
			locations[string(d.Find(message, entryValue).Bytes)] = true
		}
		if depth > deepest {
			d.Failf("its messages nest more than %d deep", deepest)
		}
		for f := range d.Fields(message) {
			if next, ok := inner[at][f.Number]; ok {
				walk(f.Bytes, next, depth+1)
			}
		}
	}
	err := s.Parse(graph, math.MaxInt32, func(content format.Content) error {
		walk(content.Bytes, inModel, 0)
		return d.Err
	})
	return slices.Sorted(maps.Keys(locations)), s.Fault(graph, err)
}
