// Package purego registers the kernels in Go, which are the fallback and the twins of those in C.
package purego

import "github.com/tholepin/thole/internal/kernel"

// The Go kernels follow the contracts in package kernel. The compiler may fuse x*y + z into one
// rounding, so wherever an element can take either of two paths, both spell its arithmetic alike.
func init() {
	kernel.Register(&kernel.Table{
		Name:            "purego",
		Form:            "Go",
		Dots:            []kernel.Dot{kernel.DotSigned, kernel.DotMixed, kernel.DotEights},
		Usable:          true,
		Lanes:           lanes,
		PanelVectors:    panelCols / lanes,
		MaxPanelVectors: maxPanelCols / lanes,
		Funcs:           funcs,
	})
}
