package kernel

import "github.com/klauspost/cpuid/v2"

// HasAVX2 reports whether the CPU has all that the avx2 backend needs, and the system saves its registers.
func HasAVX2() bool { return cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3) }

// HasAVX512 is HasAVX2 for the avx512 backend.
func HasAVX512() bool {
	return HasAVX2() && cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512DQ, cpuid.AVX512VL, cpuid.AVX512BW)
}
