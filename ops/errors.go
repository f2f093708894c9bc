package ops

import (
	"errors"
	"fmt"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/op"
	"github.com/tholepin/thole/tensor"
)

// The causes of an [OperatorError], for [errors.Is]. A wrong shape, axis or element type, whether
// of an input or of a destination, is [tensor.ErrShape] or [tensor.ErrDType].
var (
	// ErrAttribute marks a slot, attribute or option that is unknown, missing or malformed.
	ErrAttribute = op.ErrAttribute
	// ErrNilTensor marks a tensor that is nil, or that package tensor did not make.
	ErrNilTensor = errors.New("nil tensor")
	// ErrOverlap marks a destination that shares memory with an input in a way that is not allowed.
	ErrOverlap = errors.New("the destination overlaps an input")
	// ErrUnknownOperator marks a name that is not among [Names].
	ErrUnknownOperator = errors.New("no operator has this name")
	// ErrNoGradient is the answer of [Gradient] for an operator that has none in Thole.
	ErrNoGradient = errors.New("no gradient is defined")
	// ErrLimit marks a call that needs more than the default memory of thole.Limits, or a rank above 9.
	// It is the same value as thole.ErrLimit.
	ErrLimit = limit.Err
	// ErrNeedsData is the answer of [Infer] when an output's shape depends on an input's values.
	ErrNeedsData = op.ErrNeedsData
)

// OperatorError is a call that an operator refused, and is the same type as thole.OperatorError.
// Its field Operator is the operator's name, Inputs has the inputs' types and shapes as text, and
// Err is the cause. Look for it as an *OperatorError.
type OperatorError = op.Error

func attributeErrorf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrAttribute, fmt.Sprintf(format, args...))
}

func isNil(t *tensor.Tensor) bool { return t == nil || t.DType() == 0 }

func nilError(what string) error { return fmt.Errorf("%w given as %s", ErrNilTensor, what) }
