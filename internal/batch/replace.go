package batch

import (
	"io"
	"os"
	"path/filepath"

	"github.com/tholepin/thole/internal/base/atomicfile"
)

// replace is [atomicfile.Write] for the holder of an output's lock. Its temporary name is fixed, so
// that kills do not litter the disk with copies of the output.
func replace(path string, fill func(io.Writer) error) error {
	temporary := temporaryName(path)
	file, err := os.Create(temporary)
	if err != nil {
		return err
	}
	if old, err := os.Stat(path); err == nil {
		_ = file.Chmod(old.Mode()) // Some file systems have no permissions.
	}
	if err = atomicfile.Finish(file, fill(file)); err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary)
		return err
	}
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = folder.Sync() // Not every system can sync a folder.
		_ = folder.Close()
	}
	return nil
}

func temporaryName(path string) string {
	folder, name := filepath.Split(path)
	return folder + "." + name + ".tmp"
}
