package npystream

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/tholepin/thole/tensor"
)

// Load is [tensor.LoadNPY], and also reports whether the file goes on after its first array.
func Load(path string) (t *tensor.Tensor, more bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, false, err
	}
	defer file.Close()
	if t, err = tensor.ReadNPY(file); errors.As(err, new(*fs.PathError)) {
		return nil, false, err
	} else if err != nil {
		return nil, false, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return t, goesOn(file), nil
}

// goesOn reports whether there is another byte. It does not wait long for a pipe, whose writer may be waiting for the result.
func goesOn(file *os.File) bool {
	_ = file.SetReadDeadline(time.Now().Add(time.Second)) // A regular file needs none.
	n, _ := file.Read(make([]byte, 1))
	return n > 0
}

// Unread returns the paths of the files that go on after their first array. All batches must have been read.
func (in *Inputs) Unread() (paths []string) {
	for _, i := range in.open {
		if i.header.FortranOrder { // It was read by offsets.
			_, _ = i.file.Seek(i.start+int64(i.rows())*int64(i.rowBytes), io.SeekStart)
		}
		if goesOn(i.file) {
			paths = append(paths, i.Path)
		}
	}
	return paths
}
