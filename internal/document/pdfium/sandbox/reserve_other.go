//go:build !linux && !darwin

package sandbox

func reserve(int) []byte { return nil }

func release([]byte) {}
