// Package assembly registers the backends avx2, avx512 and neon in a build without cgo. It exports nothing.
//
// The kernels are the C in csrc, compiled ahead of time and kept as bytes in Go assembly; `make assembly` writes
// them. Their constants lie among their instructions, so a system whose code may be execute-only, such as Android or
// OpenBSD, goes without them.
package assembly
