//go:build !cgo && !purego && (linux || darwin || windows) && !android && !ios

package assembly

func init() { neon.register("neon") }
