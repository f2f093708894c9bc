// Package emulated runs the binaries that scripts/cross.sh has built, in the folder that
// THOLE_BINARIES names, on CPUs that QEMU emulates.
package emulated

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tholepin/thole/internal/testing/fixture"
	"github.com/tholepin/thole/internal/testing/testenv"
	"github.com/tholepin/thole/tensor"
)

type machine struct {
	arch, cpu, backend string
	// pageSize is in bytes. Raspberry Pi OS has pages of 16 KB on a Pi 5, and some servers 64 KB.
	pageSize string
	// notice is part of what the command says on standard error, if it says anything.
	notice string
	// quick marks the machines that -short keeps.
	quick bool
}

var machines = []machine{
	{arch: "arm64", cpu: "cortex-a53", backend: "neon", quick: true},
	{arch: "arm64", cpu: "cortex-a72", backend: "neon", pageSize: "65536"},
	{arch: "arm64", cpu: "cortex-a76", backend: "neon", pageSize: "16384", quick: true},
	{arch: "amd64", cpu: "Nehalem", backend: "purego", quick: true},
	{arch: "amd64", cpu: "SandyBridge", backend: "purego", quick: true},
	{arch: "amd64", cpu: "Haswell", backend: "avx2", quick: true},
	{arch: "arm", cpu: "arm1176", backend: "purego"},
	{arch: "arm", cpu: "max", backend: "purego", notice: "is 32-bit"},
}

var emulators = map[string]string{"amd64": "qemu-x86_64", "arm64": "qemu-aarch64", "arm": "qemu-arm"}

// The golden outputs are OpenVINO's. -short keeps the first.
var golden = []string{
	"en_number_mobile_v2.0_rec/word_308_1x3x32x100",
	"ch_ppocr_mobile_v2.0_cls/word_10_1x3x48x192",
	"ch_PP-OCRv3_det/ger_1_1x3x160x224",
}

func binary(t *testing.T, arch string) string {
	folder := os.Getenv("THOLE_BINARIES")
	if folder == "" {
		t.Skip("`make emulate` builds the binaries and runs this test")
	}
	return filepath.Join(folder, "linux-"+arch, "thole")
}

// thole runs the command, checks what it says on standard error, and returns its output.
func (m machine) thole(t *testing.T, args ...string) string {
	t.Helper()
	options := []string{"-cpu", m.cpu}
	if m.pageSize != "" {
		options = append(options, "-p", m.pageSize)
	}
	command := exec.CommandContext(t.Context(), emulators[m.arch], slices.Concat(options, []string{binary(t, m.arch)}, args)...)
	var stderr strings.Builder
	command.Env, command.Stderr = append(os.Environ(), "THOLE_BACKEND="), &stderr
	stdout, err := command.Output()
	require.NoError(t, err, stderr.String())
	assert.Contains(t, stderr.String(), m.notice)
	assert.Equal(t, min(len(m.notice), 1), strings.Count(stderr.String(), "slow purego"), stderr.String())
	return string(stdout)
}

func forEachMachine(t *testing.T, test func(t *testing.T, m machine)) {
	for _, m := range machines {
		if m.quick || !testing.Short() {
			t.Run(m.arch+"/"+m.cpu, func(t *testing.T) {
				t.Parallel()
				test(t, m)
			})
		}
	}
}

func TestTheBinariesAreStatic(t *testing.T) {
	for arch, largestPage := range map[string]uint64{"amd64": 4 << 10, "arm64": 64 << 10} {
		file, err := elf.Open(binary(t, arch))
		require.NoError(t, err)
		for _, segment := range file.Progs {
			assert.NotEqual(t, elf.PT_INTERP, segment.Type, arch)
			if segment.Type == elf.PT_LOAD {
				assert.GreaterOrEqual(t, segment.Align, largestPage, arch)
			}
		}
		require.NoError(t, file.Close())
	}
}

func TestEachCPUGetsItsBackend(t *testing.T) {
	forEachMachine(t, func(t *testing.T, m machine) {
		assert.Regexp(t, `(?m)^backend +`+m.backend+`$`, m.thole(t, "version"))
	})
}

func TestTheOCRModelsAgreeWithGolden(t *testing.T) {
	cases := golden
	if testing.Short() {
		cases = cases[:1]
	}
	forEachMachine(t, func(t *testing.T, m machine) {
		for _, name := range cases {
			folder, stem := t.TempDir(), filepath.Join(testenv.Shared(t, "golden"), name)
			m.thole(t, "run", testenv.Shared(t, "models", filepath.Dir(name)), "-i", "x="+stem+".in.npy", "-o", folder)
			want, err := tensor.LoadNPY(stem + ".out0.npy")
			require.NoError(t, err)
			got, err := tensor.LoadNPY(filepath.Join(folder, "0.npy"))
			require.NoError(t, err)
			assert.NoError(t, fixture.Compare(fixture.Model, want, got), name)
		}
	})
}

// PaddleOCR's docs give this word for this picture.
func TestOCRReadsAWord(t *testing.T) {
	forEachMachine(t, func(t *testing.T, m machine) {
		if testing.Short() && m.backend == "purego" {
			t.Skip("left out by -short")
		}
		text := m.thole(t, "ocr", "--json", "--det", testenv.Shared(t, "models", "ch_PP-OCRv3_det"),
			"--rec", testenv.Shared(t, "models", "en_number_mobile_v2.0_rec"), testenv.Shared(t, "images", "word_308.png"))
		assert.Contains(t, text, `"text":"LITTLE"`)
	})
}

// An instruction that a CPU lacks would kill the command.
func TestInt8UsesOnlyWhatEachCPUHas(t *testing.T) {
	forEachMachine(t, func(t *testing.T, m machine) {
		text := m.thole(t, "ocr", "--no-detect", "--precision", "int8", "--rec", testenv.Shared(t, "models", "en_number_mobile_v2.0_rec"),
			testenv.Shared(t, "images", "word_308.png"))
		assert.Contains(t, text, "LITTLE")
	})
}
