package thole

import (
	"errors"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/format"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/op"
)

// The kinds of error, for [errors.Is].
var (
	// ErrClosed is the error of a run on a model that has been closed.
	ErrClosed = errors.New("the model is closed")
	// ErrInput marks inputs that are not the model's: a name is missing or unknown, or a tensor has
	// the wrong type or rank. Wrong sizes show later, as an [OperatorError] whose text begins
	// with the input. Packages ocr and vision give it for an image that is nil or has no pixels.
	ErrInput = errors.New("bad input")
	// ErrBackend marks a backend that this build or this CPU cannot run.
	ErrBackend = kernel.ErrBackend
	// ErrLimit marks a model or a run that would go beyond one of its [Limits].
	ErrLimit = limit.Err
)

// FileError is a model file that is missing, damaged or of the wrong kind.
// Its field Path names the file, and Err is the cause, such as [io/fs.ErrNotExist].
// Look for it as a *FileError.
type FileError = format.FileError

// UnsupportedError is a model that uses operators which Thole lacks.
// Its field Operators lists them all, by their names in the file.
// Look for it as an *UnsupportedError.
type UnsupportedError = op.UnsupportedError

// OperatorError is an operator that refused its attributes at load, or its inputs in a run.
// Its fields are Operator (the name), Output (the tensor that it writes), Inputs (their types and
// shapes, as text) and Err, the cause, which may wrap [tensor.ErrShape], [tensor.ErrDType] or
// [ErrLimit]. Look for it as an *OperatorError.
type OperatorError = op.Error
