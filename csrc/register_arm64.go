//go:build cgo && !purego

package csrc

// The number indexes the list in call.h. Go's own runtime needs NEON on arm64, so there is nothing to detect.
func init() { backend(0).register("neon") }
