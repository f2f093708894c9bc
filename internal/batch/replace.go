package batch

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tholepin/thole/internal/base/atomicfile"
)

// replace is [atomicfile.Write] for the holder of an output's lock. Its temporary name is fixed, so
// that kills do not litter the disk with copies of the output. old, if not nil, gives the permissions.
func replace(path string, old fs.FileInfo, fill func(io.Writer) error) error {
	temporary := temporaryName(path)
	_ = os.Remove(temporary) // There is one only after a kill.
	file, err := atomicfile.Create(temporary, old)
	if err != nil {
		return err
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
