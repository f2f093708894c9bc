//go:build cgo

package csrc

import "github.com/tholepin/thole/internal/kernel"

// The numbers index the list in call.h.
func init() {
	backend(0).register("avx2", kernel.HasAVX2())
	backend(1).register("avx512", kernel.HasAVX512())
}
