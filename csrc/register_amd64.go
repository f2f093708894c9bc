//go:build cgo && !purego

package csrc

// The numbers index the list in call.h.
func init() {
	backend(0).register("avx2")
	backend(1).register("avx512")
}
