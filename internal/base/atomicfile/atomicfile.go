// Package atomicfile writes files that appear whole or not at all.
package atomicfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
)

// Write replaces the file at path with what fill writes. If that fails the file keeps its old
// content, and no reader sees a part of the new one. The permissions are kept and a symbolic link
// is followed. A pipe or a device is written as it is.
func Write(path string, fill func(io.Writer) error) error { return WriteTagged(path, "", fill) }

// WriteTagged is [Write] with a tag in the name of the temporary file, by which [Sweep] finds it after a kill.
func WriteTagged(path, tag string, fill func(io.Writer) error) error {
	old, err := os.Stat(path)
	if err == nil && !old.Mode().IsRegular() {
		return writeThrough(path, fill)
	}
	path = Target(path)
	folder, _ := filepath.Split(path)
	file, err := Create(fmt.Sprintf("%s.%s%016x.tmp", folder, tag, rand.Uint64()), old)
	if err != nil {
		return err
	}
	if err = Finish(file, fill(file)); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// Sweep removes a folder's temporary files that have a tag, which no live process may be using.
func Sweep(folder, tag string) {
	entries, _ := os.ReadDir(folder) // They are only litter.
	for _, entry := range entries {
		if name := entry.Name(); tag != "" && strings.HasPrefix(name, "."+tag) && strings.HasSuffix(name, ".tmp") {
			_ = os.Remove(filepath.Join(folder, name))
		}
	}
}

// Target returns the file that path leads to, which need not exist yet. A rename must act on that,
// and not on a link to it.
func Target(path string) string {
	const maxLinks = 40
	for range maxLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if folder, _ := filepath.Split(path); !filepath.IsAbs(target) {
			target = folder + target
		}
		path = target
	}
	return path
}

// Create makes a new file that is to replace old, which may be nil. It has old's permissions whatever
// the umask, and its owner and group as far as the process may set them.
func Create(temporary string, old fs.FileInfo) (*os.File, error) {
	const flags = os.O_RDWR | os.O_CREATE | os.O_EXCL
	if old == nil {
		return os.OpenFile(temporary, flags, 0o666)
	}
	file, err := os.OpenFile(temporary, flags, old.Mode().Perm())
	if err == nil {
		keepOwner(file, old)
		_ = file.Chmod(old.Mode().Perm()) // Some file systems have no permissions.
	}
	return file, err
}

func writeThrough(path string, fill func(io.Writer) error) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Close())
}

// Finish closes a file that is about to be renamed into place, and returns the first error, that of
// writing it included. It syncs first, or a power cut could leave the new name without the content.
func Finish(file *os.File, err error) error {
	if err == nil {
		err = file.Sync()
	}
	if closing := file.Close(); err == nil {
		err = closing
	}
	return err
}
