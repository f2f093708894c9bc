package main

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// gccVersion is that of Debian 12. Another would give other bytes.
const gccVersion = "12.2.0"

var commonFlags = []string{
	"-O2", "-std=c11", "-fPIE", "-fvisibility=hidden", "-ffunction-sections", "-fdata-sections", "-fcallgraph-info=su",
	"-fno-stack-protector", "-fno-stack-clash-protection", "-fno-asynchronous-unwind-tables", "-U_FORTIFY_SOURCE",
}

// script links one kernel by itself: its entry first, then what it calls, then its constants. Anything writable
// gets a section of its own, which is an error.
const script = `SECTIONS {
  .text 0 : { KEEP(*(.text.%s)) *(.text .text.*) *(.rodata .rodata.*) }
  /DISCARD/ : { *(.comment) *(.note.*) *(.eh_frame) }
}`

// function is a kernel as machine code that runs at any multiple of 64.
type function struct {
	name  string
	code  []byte
	stack int
}

type backend struct {
	// sizes begin struct thole_backend.
	sizes   [4]int32
	kernels []function
}

func run(name string, args ...string) (string, error) {
	output, err := exec.Command(name, args...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", name, err, output)
	}
	return strings.TrimSpace(string(output)), nil
}

func (t target) build(names []string) (b backend, err error) {
	gcc := t.machine + "-gcc-12"
	if version, err := run(gcc, "-dumpfullversion"); version != gccVersion {
		return b, errors.Join(fmt.Errorf("this needs %s %s, as in Debian 12, but got %q", gcc, gccVersion, version), err)
	}
	folder, err := os.MkdirTemp("", "thole-assembly")
	if err != nil {
		return b, err
	}
	defer os.RemoveAll(folder)

	calls := callGraph{}
	objects := []string{filepath.Join(folder, "kernels.o"), filepath.Join(folder, "memory.o")}
	for i, source := range [][]string{{"csrc/" + t.name + ".c"}, {"-ffreestanding", "-x", "c", outputFolder + "/generate/memory.h"}} {
		if _, err := run(gcc, slices.Concat(commonFlags, t.flags, []string{"-c", "-o", objects[i]}, source)...); err != nil {
			return b, err
		}
		report, err := os.ReadFile(strings.TrimSuffix(objects[i], ".o") + ".ci")
		if err != nil {
			return b, err
		}
		calls.add(string(report))
	}
	if b.sizes, err = t.readSizes(objects[0]); err != nil {
		return b, err
	}
	for _, name := range names {
		f := function{name: name}
		if f.stack, err = calls.depth(name, nil); err != nil {
			return b, err
		}
		if f.code, err = t.link(name, folder, objects); err != nil {
			return b, err
		}
		b.kernels = append(b.kernels, f)
	}
	return b, nil
}

func (t target) readSizes(object string) (sizes [4]int32, err error) {
	file, err := elf.Open(object)
	if err != nil {
		return sizes, err
	}
	defer file.Close()
	for _, section := range file.Sections {
		if section.Type == elf.SHT_PROGBITS && strings.HasSuffix(section.Name, ".thole_"+t.name) {
			return sizes, binary.Read(section.Open(), binary.LittleEndian, &sizes)
		}
	}
	return sizes, fmt.Errorf("there is no table thole_%s", t.name)
}

func (t target) link(name, folder string, objects []string) ([]byte, error) {
	scriptPath, linked := filepath.Join(folder, name+".ld"), filepath.Join(folder, name)
	if err := os.WriteFile(scriptPath, fmt.Appendf(nil, script, name), 0o666); err != nil {
		return nil, err
	}
	args := []string{"-static", "--gc-sections", "--emit-relocs", "-e", "0", "-T", scriptPath, "-o", linked}
	if _, err := run(t.machine+"-ld", append(args, objects...)...); err != nil {
		return nil, err
	}
	file, err := elf.Open(linked)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := checkMovable(file, name); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return file.Section(".text").Data()
}

// relative lists the relocations that hold wherever the code lies.
var relative = map[elf.Machine][]uint32{
	elf.EM_X86_64: {uint32(elf.R_X86_64_PC32), uint32(elf.R_X86_64_PLT32)},
	elf.EM_AARCH64: {
		uint32(elf.R_AARCH64_CALL26), uint32(elf.R_AARCH64_JUMP26), uint32(elf.R_AARCH64_CONDBR19),
		uint32(elf.R_AARCH64_ADR_PREL_LO21), uint32(elf.R_AARCH64_LD_PREL_LO19),
	},
}

// checkMovable fails unless the file is one read-only section that starts with the kernel, and holds no address.
func checkMovable(file *elf.File, name string) error {
	symbols, err := file.Symbols()
	if err != nil || !slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == name && s.Value == 0 }) {
		return errors.Join(errors.New("the kernel does not come first"), err)
	}
	for _, section := range file.Sections {
		if section.Flags&elf.SHF_ALLOC != 0 && section.Size > 0 && (section.Name != ".text" || section.Addralign > 64) {
			return fmt.Errorf("the section %s, aligned to %d, has no place in Go's text", section.Name, section.Addralign)
		}
		if section.Type != elf.SHT_RELA {
			continue
		}
		relocations := make([]elf.Rela64, section.Size/section.Entsize)
		if err := binary.Read(section.Open(), binary.LittleEndian, relocations); err != nil {
			return err
		}
		for _, r := range relocations {
			if kind := elf.R_TYPE64(r.Info); !slices.Contains(relative[file.Machine], kind) {
				return fmt.Errorf("the relocation of type %d at %#x depends on where the code lies", kind, r.Off)
			}
		}
	}
	return nil
}
