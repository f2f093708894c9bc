package thole

import (
	"context"
	"errors"
	"slices"

	"github.com/tholepin/thole/internal/base/blame"
	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/format"
	"github.com/tholepin/thole/internal/kernel"
	"github.com/tholepin/thole/internal/kernel/compute"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// The kinds of error, for [errors.Is].
var (
	// ErrClosed is the error of a run on a model that has been closed.
	ErrClosed = errors.New("the model is closed")
	// ErrInput marks inputs that are not the model's: a name is missing or unknown, or a tensor has
	// the wrong type or rank. Wrong sizes show later, as an [OperatorError] whose text begins
	// with the input. Packages ocr and vision give it for an image that is nil or has no pixels.
	ErrInput = blame.Input(errors.New("bad input"))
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

// IsInputError reports whether err is the fault of the caller's input, so that a service would answer 4xx and
// trying again is of no use. That is so of wrong names, types, shapes and LoD; of values that an operator refuses,
// such as an id out of range; of a run that needs more memory than its limit; and of a picture or a PDF that is
// damaged, unsupported, too large or locked. It is not so of anything from loading a model, of a model that does
// not suit its pipeline, of [ErrClosed], or of a context's error.
func IsInputError(err error) bool {
	if isAny(err, context.Canceled, context.DeadlineExceeded, ErrClosed, compute.ErrInternal) || errors.As(err, new(*FileError)) {
		return false
	}
	if input, found := blame.Of(err); found {
		return input
	}
	if fault, ok := errors.AsType[*OperatorError](err); ok {
		return len(fault.Inputs) > 0 && !errors.Is(err, op.ErrAttribute)
	}
	return isAny(err, tensor.ErrShape, tensor.ErrDType, tensor.ErrLoD, tensor.ErrNPY)
}

func isAny(err error, kinds ...error) bool {
	return slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) })
}
