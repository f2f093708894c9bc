package compute

import (
	"errors"
	"fmt"
)

// ErrInternal marks a panic that was recovered.
var ErrInternal = errors.New("internal error")

// refusal is the value of a panic that is no fault of ours.
type refusal struct{ err error }

// Refuse ends the work in hand with err, from code too deep to return it.
func Refuse(err error) { panic(refusal{err}) }

// Recovered turns the value of a panic into an error. Unless it comes from Refuse, it is a fault of
// ours, since operators check their inputs, but it must not take the caller's process down.
func Recovered(value any) error {
	switch v := value.(type) {
	case refusal:
		return v.err
	case error:
		return fmt.Errorf("%w: %w", ErrInternal, v)
	}
	return fmt.Errorf("%w: %v", ErrInternal, value)
}

// RecoverInto turns a refusal or a fault of ours into an error. It must be deferred.
func RecoverInto(err *error) {
	if value := recover(); value != nil {
		*err = Recovered(value)
	}
}
