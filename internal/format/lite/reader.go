// Package lite reads Paddle Lite's .nb files. They hold a legacy program that was optimised for one
// target. The reader undoes that, and leaves it to the passes to fuse the operators again.
package lite

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/format"
	"github.com/tholepin/thole/internal/graph"
)

// A file starts with its meta version, the version of the tool that wrote it, and the graph's length.
const (
	toolAt   = 2
	lengthAt = 18
	graphAt  = 26
)

// It comes last, since its weights may have been rounded.
func init() { format.Register(2, reader{}) }

type reader struct{}

func (reader) UsualNames() []string { return []string{"inference.nb", "model.nb"} }

func (reader) IsGraph(files format.Listing, name string) bool {
	return strings.EqualFold(path.Ext(name), format.LiteExtension) && files.IsFile(name)
}

func (reader) WeightFiles(string) (names []string, scattered bool) { return nil, false }

func (reader) HoldsWeights() bool { return true }

// Accepts has no magic number to go by. It takes a meta version that is read, or another small one before some text.
func (reader) Accepts(head []byte) bool {
	if len(head) <= toolAt {
		return false
	}
	meta := littleEndian(head[:toolAt])
	return meta == 1 || meta == 2 || meta < 8 && head[toolAt] > ' ' && head[toolAt] <= '~'
}

func (reader) Read(s format.Source, name string, weights bool) (g *graph.Graph, err error) {
	err = s.Parse(name, limit.Machine(), func(content format.Content) (err error) {
		g, err = read(&store{content: content, slab: s.Slab(), wanted: weights}, s.Limits())
		return err
	})
	return g, s.Fault(name, err)
}

func read(weights *store, limits limit.Limits) (*graph.Graph, error) {
	meta, program, rest, err := split(weights.content.Bytes, limits)
	if err != nil {
		return nil, err
	}
	desc, err := readProgram(program, limits)
	if err != nil {
		return nil, err
	}
	if err := checkTargets(desc); err != nil {
		return nil, err
	}
	if err := weights.read(meta, rest, limits); err != nil {
		return nil, err
	}
	g, err := lower(desc, weights.parameters, limits)
	if err != nil {
		return nil, err
	}
	g.Format, g.WeightBytes = graph.Lite, weights.held
	return g, nil
}

// split checks the header, and returns the parts that follow it.
func split(file []byte, limits limit.Limits) (meta uint64, program, weights []byte, err error) {
	if len(file) < graphAt {
		return 0, nil, nil, errDamaged
	}
	meta, length := littleEndian(file[:toolAt]), littleEndian(file[lengthAt:graphAt])
	tool, _, _ := bytes.Cut(file[toolAt:lengthAt], []byte{0})
	switch {
	case meta == 0:
		err = errors.New("a .nb file of meta version 0, from before Paddle Lite 2.7, is not supported: " +
			"supply the Paddle model that it was made from, or convert that with a later paddle_lite_opt")
	case meta > 2:
		err = fmt.Errorf("a .nb file of meta version %d, from Paddle Lite %q, is not supported: versions 1 and 2 are", meta, tool)
	case length > uint64(len(file)-graphAt):
		err = errDamaged
	case int64(length) > limits.GraphBytes:
		err = limit.Errorf("the graph has %s, and the limit is %s", limit.Bytes(int64(length)), limit.Bytes(limits.GraphBytes))
	default:
		program, weights = file[graphAt:][:length], file[graphAt:][length:]
	}
	return meta, program, weights, err
}
