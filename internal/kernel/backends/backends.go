// Package backends registers every backend of this build, for whatever imports it. Its tests hold
// each of them to the same references.
package backends

import (
	_ "github.com/tholepin/thole/csrc"                     // avx512, avx2 and neon, with cgo
	_ "github.com/tholepin/thole/internal/kernel/assembly" // the same, without
	_ "github.com/tholepin/thole/internal/kernel/purego"   // purego
)
