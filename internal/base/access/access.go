// Package access lets the rest of Thole do to a public type what its users may not.
package access

// WithAnyLoD is Tensor.WithLoD without its check, and is set by package tensor. Paddle's operators
// pass a LoD on even where it no longer fits the rows, so those that index by one check it.
var WithAnyLoD func(tensor any, lod [][]int) any

// WithBestClass returns a thole.Option for a model that ends in a product and a softmax. Each row of its output
// becomes the likeliest class and its probability, and classes is set to the number of classes. Any other model
// is left as it is. Package thole sets it.
var WithBestClass func(classes *int) any

// Origin is what a model's file held, before any pass.
type Origin struct {
	// These are the fields of graph.Graph.
	Format      string
	WeightBytes int64
	// These are those of thole.Summary.
	Operators map[string]int
	Ignored   []string
}

// OriginOf returns that of a *thole.Model, and is set by package thole.
var OriginOf func(model any) Origin

// Tuning is the settings of an OCR reader that one request may change. Nil keeps the reader's own.
type Tuning struct {
	TurnPages, TurnLines, Words                    *bool
	Threshold, BoxThreshold, UnclipRatio, MinScore *float64
	// LimitType is "min" if Limit is the least short side of the detector's input, or "max" for the greatest long one.
	LimitType *string
	Limit     *int
	// Findings, if set, is overwritten by each page that is read.
	Findings *Findings
}

// Findings is what a reader knows of a page beyond its layout.
type Findings struct {
	// Omitted has the boxes that were found, but whose text was blank or scored too low. Package thole
	// imports this one, so it cannot name image.Point.
	Omitted [][4]struct{ X, Y int }
	// Reversed says of each line, and then of each omitted box, whether it was read upside down.
	Reversed []bool
}

// Tuned returns an *ocr.Reader that shares the models and the places of another, and needs no closing. It fills the
// nil settings that apply with the reader's own. Package ocr sets it.
var Tuned func(reader any, tuning *Tuning) (any, error)
