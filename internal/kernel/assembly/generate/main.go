// Command generate compiles each backend in csrc, and writes its machine code as Go assembly. Run it from the top
// of the checkout, by `make assembly`.
package main

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/sync/errgroup"
)

const outputFolder = "internal/kernel/assembly"

// target is one backend, whose source is csrc/NAME.c.
type target struct {
	name, arch string
	// machine begins the names of the compiler and the linker.
	machine string
	flags   []string
}

var (
	// Go's stacks have no red zone.
	amd64Flags = []string{"-march=x86-64", "-mno-red-zone", "-fcf-protection=none"}
	// Apple and Windows reserve x18, and Go's signal handler finds the goroutine in x28. The tiny model addresses
	// constants without regard to pages, so the code may lie at any multiple of 64.
	arm64Flags = []string{"-march=armv8-a", "-ffixed-x18", "-ffixed-x28", "-mcmodel=tiny", "-mbranch-protection=none"}

	targets = []target{
		{"avx2", "amd64", "x86_64-linux-gnu", amd64Flags},
		{"avx512", "amd64", "x86_64-linux-gnu", amd64Flags},
		{"neon", "arm64", "aarch64-linux-gnu", arm64Flags},
	}
)

func (t target) path(extension string) string {
	return filepath.Join(outputFolder, t.name+"_"+t.arch+extension)
}

func main() {
	log.SetFlags(0)
	hash, err := hashSources(os.DirFS("."))
	if err != nil {
		log.Fatal(err)
	}
	var group errgroup.Group
	for _, t := range targets {
		group.Go(func() error { return t.generate(hash) })
	}
	if err := group.Wait(); err != nil {
		log.Fatal(err)
	}
}

func (t target) generate(hash string) error {
	header, err := os.ReadFile("csrc/kernels.h")
	if err != nil {
		return err
	}
	var names []string
	for _, match := range regexp.MustCompile(`(?m)^  X\((\w+),`).FindAllSubmatch(header, -1) {
		names = append(names, string(match[1]))
	}
	b, err := t.build(names)
	if err != nil {
		return fmt.Errorf("%s: %w", t.name, err)
	}
	if err := os.WriteFile(t.path(".s"), t.assembly(b, hash), 0o666); err != nil {
		return err
	}
	return os.WriteFile(t.path(".go"), t.declaration(b, hash), 0o666)
}

// hashSources covers all that the output follows from, but the compiler.
func hashSources(checkout fs.FS) (string, error) {
	hash := sha256.New()
	for _, pattern := range []string{"csrc/*.[ch]", outputFolder + "/generate/*"} {
		paths, err := fs.Glob(checkout, pattern)
		if err != nil || len(paths) == 0 {
			return "", fmt.Errorf("nothing matches %s: run this from the top of the checkout", pattern)
		}
		for _, path := range paths {
			if isTest, _ := filepath.Match("*_test.go", filepath.Base(path)); isTest {
				continue
			}
			content, err := fs.ReadFile(checkout, path)
			if err != nil {
				return "", err
			}
			fmt.Fprintf(hash, "%s %d\n%s", path, len(content), content)
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}
