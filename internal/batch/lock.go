package batch

import (
	"fmt"
	"os"
	"runtime"

	"github.com/gofrs/flock"
)

const lockSuffix = ".lock"

// Lock keeps other runs from an output until unlock is called or the process ends. It is on a file
// of its own, because a rewrite replaces the output.
func Lock(output string) (unlock func(), err error) {
	path := output + lockSuffix
	for {
		file := flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
		locked, err := file.TryLock()
		if err != nil {
			return nil, fmt.Errorf("cannot lock %s: %w", output, err)
		}
		if !locked {
			return nil, fmt.Errorf("%s is locked: another run is writing it", output)
		}
		held, err := file.Stat()
		if err != nil {
			_ = file.Unlock()
			return nil, err
		}
		// The last holder may have removed the file after it was opened here.
		if current, err := os.Stat(path); err == nil && os.SameFile(held, current) {
			return func() { release(file) }, nil
		}
		_ = file.Unlock()
	}
}

// release removes the lock's file in the way that cannot take it from the next holder.
func release(file *flock.Flock) {
	if runtime.GOOS == "windows" { // There, removing fails while anyone has the file open.
		_ = file.Unlock()
	}
	_ = os.Remove(file.Path())
	_ = file.Unlock()
}
