package format

import (
	"bytes"
	"errors"
	"path"
	"slices"
	"strings"
)

// LiteExtension is that of Paddle Lite's files.
const LiteExtension = ".nb"

// WantedGraphs names the graph files for a message.
const WantedGraphs = "Paddle graph (inference.json, *.pdmodel or __model__), ONNX model (*.onnx) or Paddle Lite model (*.nb)"

// notWeights has the extensions of files that cannot be one parameter of a model.
var notWeights = strings.Fields(`.md .json .py .ipynb .pdf .csv .txt .png .jpg .jpeg .gif .webp .mp4 .wav .zip .tar .gz .tgz
	.pdparams .pdopt .nb .onnx .safetensors .bin .pt .pth .ckpt .h5 .msgpack .gguf`)

// MayBeParameter reports whether a file could be one of a model's scattered weights.
func MayBeParameter(name string) bool {
	return !slices.Contains(notWeights, strings.ToLower(path.Ext(name)))
}

const supplyInstead = "inference.json or *.pdmodel, with its *.pdiparams"

var (
	// ErrCheckpoint is the fault of a file that training wrote.
	ErrCheckpoint = errors.New("a .pdparams training checkpoint holds no graph: export the model " +
		"with paddle.jit.save and supply the result (" + supplyInstead + ")")
	errWeightsOnly = errors.New("a .pdiparams file holds only weights: supply its graph " +
		"(inference.json or *.pdmodel) beside it, and name the graph or the folder")
	errLFSPointer = errors.New("the file is a Git LFS pointer, not the data: " +
		`run "git lfs pull", or download the file itself`)
	errEmptyFile = errors.New("the file is empty")
	errNotGraph  = errors.New("not a Paddle graph or an ONNX model: want a ProgramDesc (*.pdmodel, __model__), " +
		"PIR JSON (inference.json), a ModelProto (*.onnx) or a Paddle Lite model (*.nb)")
)

// refusalByName returns the error for a kind of file that is often mistaken for a model, or nil.
func refusalByName(name string) error {
	switch strings.ToLower(path.Ext(name)) {
	case ".pdparams":
		return ErrCheckpoint
	case ".pdiparams":
		return errWeightsOnly
	}
	return nil
}

// CheckPlaceholder fails if a file's first bytes show that it only stands in for the data.
func CheckPlaceholder(head []byte) error {
	switch {
	case len(head) == 0:
		return errEmptyFile
	case bytes.HasPrefix(head, []byte("version https://git-lfs")):
		return errLFSPointer
	}
	return nil
}
