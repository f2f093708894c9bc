package thole

import (
	"io/fs"
	"slices"

	"github.com/tholepin/thole/internal/format"
	"github.com/tholepin/thole/internal/graph"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// TensorInfo is what a model's file declares about an input or an output.
type TensorInfo struct {
	Name string
	// DType is 0 if the file does not say.
	DType tensor.DType
	// Shape has -1 for a free dimension, and is nil if the file does not say. The other sizes are
	// hints: many models also run at sizes other than those that they declare.
	Shape tensor.Shape
	// LoDLevels is above 0 for a batch of sequences; see [tensor.LoD].
	LoDLevels int
}

// Summary describes a model's graph.
type Summary struct {
	// Format is "legacy" for Paddle's protobuf graph, "pir" for Paddle 3's JSON, "onnx", and "lite" for a .nb file.
	Format          string
	Inputs, Outputs []TensorInfo
	// Operators counts the uses of each operator, by its name in the file.
	Operators map[string]int
	// Unsupported lists, sorted, the operators that keep the model from loading. An ONNX operator
	// that is refused only in one form is followed by that form, as in "Pad (mode mirror)".
	Unsupported []string
	// Ignored lists, sorted, the attributes and inputs that Thole does not know, as in "conv2d (attribute mode)".
	// The model loads and runs without them, so its results may differ from Paddle's.
	Ignored []string
	// Metadata is as [Model.Metadata] gives it.
	Metadata map[string]string
}

// Inspect describes the model at path, which is as for [Load]. It needs no weights. Of the
// options, only [WithLimits] has an effect.
func Inspect(path string, options ...Option) (*Summary, error) {
	return inspect(format.FromOS(path), options)
}

// InspectFS is [Inspect] in a file system.
func InspectFS(fsys fs.FS, path string, options ...Option) (*Summary, error) {
	return inspect(format.FromFS(fsys, path), options)
}

func inspect(source format.Source, options []Option) (_ *Summary, err error) {
	defer compute.RecoverInto(&err)
	chosen, err := settingsOf(options)
	if err != nil {
		return nil, err
	}
	g, err := source.Within(chosen.limits).ReadGraph()
	if err != nil {
		return nil, err
	}
	summary := &Summary{
		Format: string(g.Format), Operators: g.OperatorCounts(), Metadata: g.Metadata,
		Unsupported: op.Unsupported(g.Main), Ignored: op.Ignored(g),
	}
	summary.Inputs, summary.Outputs = signature(g)
	return summary, nil
}

func signature(g *graph.Graph) (inputs, outputs []TensorInfo) {
	for _, arg := range g.Main.Args {
		inputs = append(inputs, TensorInfo{arg.Name, arg.DType, arg.Shape, arg.LoDLevels})
	}
	for i, result := range g.Main.Results {
		outputs = append(outputs, TensorInfo{g.OutputNames[i], result.DType, result.Shape, result.LoDLevels})
	}
	return inputs, outputs
}

func cloneInfos(infos []TensorInfo) []TensorInfo {
	clones := slices.Clone(infos)
	for i := range clones {
		clones[i].Shape = slices.Clone(clones[i].Shape)
	}
	return clones
}
