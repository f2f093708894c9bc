//go:build !cgo && !purego && (linux || darwin || windows) && !android && !ios

package assembly

func init() {
	avx2.register("avx2")
	avx512.register("avx512")
}
