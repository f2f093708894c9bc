// Package csrc holds the C kernels and registers them as the backends avx2, avx512 and neon.
// It exports nothing, and is empty without cgo, with the tag purego, or on other architectures.
//
// The directory is flat and is itself the cgo package, because Go's build cache and go mod vendor
// see no C files elsewhere. Each backend's .c file sets its target by pragma, includes its vector
// header, and then includes the shared bodies.
package csrc
