// Package purego registers the kernels in Go, which are the fallback and the twins of those in C.
package purego

import "github.com/tholepin/thole/internal/kernel"

// The Go kernels follow the contracts in package kernel. The compiler may fuse x*y + z into one
// rounding, so wherever an element can take either of two paths, both spell its arithmetic alike.
func init() {
	kernel.Register(&kernel.Table{
		Name:            "purego",
		Usable:          true,
		Lanes:           lanes,
		PanelVectors:    panelCols / lanes,
		MaxPanelVectors: maxPanelCols / lanes,
		Funcs: kernel.Funcs{
			Pack:           pack,
			Gemm:           gemm,
			Depthwise:      depthwise,
			Pool:           pool,
			WinogradInput:  winogradInput,
			WinogradOutput: winogradOutput,
			Resample:       resample,
			Apply:          apply,
			Binary:         combine,
			Reduce:         reduce,
			Arg:            arg,
			Softmax:        softmax,
			LayerNorm:      layerNorm,
			LSTMCell:       lstmCell,
			Copy:           copyRows,
			Transpose:      transpose,
			Conj:           conj,
			Fill:           fill,
			InverseDCT:     inverseDCT,
			Upsample:       upsample,
			YCbCr:          yCbCr,
			FilterRow:      filterRow,
			BlendRows:      blendRows,
			Remap:          remap,
			SplitPixels:    splitPixels,
		},
	})
}
