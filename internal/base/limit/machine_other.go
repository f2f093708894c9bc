//go:build !linux

package limit

import "math"

// Machine returns the bytes that can be addressed, since this system is not asked for its memory.
func Machine() int64 { return math.MaxInt }
