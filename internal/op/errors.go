package op

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/base/terminal"
	"github.com/tholepin/thole/tensor"
)

var (
	// ErrNeedsData is Infer's answer when it must read an input that has not been computed yet.
	// It is called again once all inputs have their elements.
	ErrNeedsData = errors.New("the output's shape depends on the values of an input")
	// ErrValueDependent is Infer's answer when only Run can tell the outputs' shapes.
	ErrValueDependent = errors.New("the output's shape is known only after the operator has run")
	// ErrUnfused is a fused operator's answer to inputs that only its node's fallback can handle.
	ErrUnfused = errors.New("the fused operator does not apply to these inputs")
	// ErrAttribute marks a slot or attribute that is missing, malformed or not implemented.
	ErrAttribute = errors.New("bad attribute")
)

// Error is the failure of one operator.
type Error struct {
	// Operator is the name by which the model file or the caller knows the operator.
	Operator string
	// Output is the name of its first output in the model, if it has one.
	Output string
	// Inputs describes its inputs, each as "float32[1,3,32,32]". It is empty for a fault at load.
	Inputs []string
	Err    error

	cause string
}

// WithCause returns a copy of e whose text begins with its likely cause, unless that is "".
func WithCause(e *Error, cause string) *Error {
	explained := *e
	explained.cause = cause
	return &explained
}

func (e *Error) Error() string {
	text := "operator " + e.Operator
	if e.Output != "" {
		text += fmt.Sprintf(" (writing %q)", e.Output)
	}
	if len(e.Inputs) > 0 {
		text += " on " + strings.Join(e.Inputs, ", ")
	}
	if e.cause != "" {
		text = e.cause + ": " + text
	}
	return terminal.Escape(abridged(text) + ": " + abridged(e.Err.Error()))
}

// abridged keeps both ends of a text that a model's long lists or names have made unreadable.
func abridged(text string) string {
	const end = 1000
	if len(text) <= 3*end {
		return text
	}
	return text[:end] + " ... " + text[len(text)-end:]
}

func (e *Error) Unwrap() error { return e.Err }

// UnsupportedError lists every operator of a model that is not in the registry.
type UnsupportedError struct {
	// Operators holds the names as they stand in the file, sorted.
	Operators []string
}

func (e *UnsupportedError) Error() string {
	return "unsupported operators: " + terminal.Escape(strings.Join(e.Operators, ", "))
}

// ShapeErrorf returns an error that wraps tensor.ErrShape.
func ShapeErrorf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", tensor.ErrShape, fmt.Sprintf(format, args...))
}

// TypeErrorf returns an error that wraps tensor.ErrDType.
func TypeErrorf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", tensor.ErrDType, fmt.Sprintf(format, args...))
}

// CheckRank fails if rank is above most.
func CheckRank(rank, most int) error {
	if rank > most {
		return limit.Errorf("%w", ShapeErrorf("rank %d is above the limit of %d", rank, most))
	}
	return nil
}

// Axis returns axis, which may count from the end, as an index below rank.
// As in Paddle, a tensor of rank 0 has the axes 0 and -1.
func Axis(axis, rank int) (int, error) {
	span := max(rank, 1)
	if axis < -span || axis >= span {
		return 0, ShapeErrorf("axis %d is out of range for rank %d", axis, rank)
	}
	return (axis + span) % span, nil
}

// SameType fails unless every tensor that is present has the type of the first.
func SameType(tensors ...*Tensor) error {
	for _, t := range tensors {
		if t != nil && t.DType != tensors[0].DType {
			return TypeErrorf("the inputs mix %v and %v", tensors[0].DType, t.DType)
		}
	}
	return nil
}
