// Package readers registers the reader of every format, for whatever imports it.
package readers

import (
	_ "github.com/tholepin/thole/internal/format/lite"   // .nb
	_ "github.com/tholepin/thole/internal/format/onnx"   // .onnx
	_ "github.com/tholepin/thole/internal/format/paddle" // Fluid, .pdmodel and PIR
)
