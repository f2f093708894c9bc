//go:build !unix

package memory

import "os"

// WithMapped maps no file on this system, and so never calls read.
func WithMapped(*os.File, int, func([]byte) error) (mapped bool, err error) { return false, nil }
