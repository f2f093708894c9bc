package kernel

import (
	"slices"

	"github.com/klauspost/cpuid/v2"
	"golang.org/x/sys/cpu"
)

// HasAVX2 reports whether the CPU has all that the avx2 backend needs, and the system saves its registers.
func HasAVX2() bool { return cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3) }

// RegisterVectors adds the backend avx2, avx512 or neon, with what this CPU can make of it. Bit d of dots is set if
// the compiler knew the instruction of Dot d.
func RegisterVectors(t *Table, dots int) {
	var offered []Dot // the best first
	offer := func(dot Dot, present bool) {
		if present && dots>>dot&1 != 0 {
			offered = append(offered, dot)
		}
	}
	switch t.Name {
	case "avx2":
		t.Priority, t.Usable = 1, HasAVX2()
		offer(DotMixed, cpuid.CPU.Supports(cpuid.AVXVNNI))
		offer(DotSigned, true)
	case "avx512":
		t.Priority, t.Usable = 2, HasAVX2() && cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512DQ, cpuid.AVX512VL, cpuid.AVX512BW)
		// From Zen 4 on, AMD's cores add 512-bit vectors at the rate of their multiply-adds, and beside them.
		t.Pairs = cpuid.CPU.IsVendor(cpuid.AMD)
		offer(DotMixed, cpuid.CPU.Supports(cpuid.AVX512VNNI))
	case "neon":
		t.Priority, t.Usable = 1, true
		offer(DotEights, cpu.ARM64.HasI8MM)
		offer(DotSigned, cpu.ARM64.HasASIMDDP)
	}
	if t.Dots = offered; len(offered) > 0 && (t.Name != "avx2" || slices.Contains(offered, DotMixed) || hasTwoIntegerMultipliers()) {
		t.FastDot = offered[0]
	}
	Register(t)
}

// hasTwoIntegerMultipliers is true of AMD's cores from Zen 3 on, and of Intel's from Skylake on, which brought XSAVEC.
// With one, plain AVX2 multiplies bytes no faster than floats.
func hasTwoIntegerMultipliers() bool {
	const zen3 = 0x19
	if cpuid.CPU.IsVendor(cpuid.AMD) {
		return cpuid.CPU.Family >= zen3
	}
	return cpuid.CPU.IsVendor(cpuid.Intel) && cpuid.CPU.Supports(cpuid.XSAVEC)
}
