// Package blame marks an error as the fault of the caller's input, or of the model. A mark changes neither the
// error's text nor what errors.Is and errors.As find in it.
package blame

import "errors"

type marked struct {
	error
	input bool
}

func (m *marked) Unwrap() error { return m.error }

// Input marks err as the fault of the caller's input.
func Input(err error) error { return &marked{err, true} }

// Model marks err as the fault of the model, whatever marks lie within it.
func Model(err error) error { return &marked{err, false} }

// Of returns what the outermost mark says, if there is one.
func Of(err error) (input, found bool) {
	mark, found := errors.AsType[*marked](err)
	return found && mark.input, found
}
