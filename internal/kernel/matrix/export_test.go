package matrix

// Paired reports whether the weights were balanced for the paired product.
func (w *Weights) Paired() bool { return w.offsets != nil }
