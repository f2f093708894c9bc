//go:build !unix

package memory

func (g *Guard) allocate(size int) []byte { return New(size) }

func unmap([]byte) {}
