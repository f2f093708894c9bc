// Package aliases shows scripts/apidiff.sh the fields and methods of the public aliases of internal types.
// Of an alias, apidiff compares only the name of its target, which is free to move.
package aliases

import (
	"github.com/tholepin/thole"
	"github.com/tholepin/thole/ops"
)

// A defined type has the fields of its source.
type (
	FileError        thole.FileError
	OperatorError    thole.OperatorError
	UnsupportedError thole.UnsupportedError
)

// The released methods.
var (
	_ func(*thole.FileError) string        = (*thole.FileError).Error
	_ func(*thole.FileError) error         = (*thole.FileError).Unwrap
	_ func(*thole.OperatorError) string    = (*thole.OperatorError).Error
	_ func(*thole.OperatorError) error     = (*thole.OperatorError).Unwrap
	_ func(*thole.UnsupportedError) string = (*thole.UnsupportedError).Error
)

// The two packages share one type.
var _ *thole.OperatorError = (*ops.OperatorError)(nil)
