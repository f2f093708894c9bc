package batch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tholepin/thole/internal/base/textfile"
	"github.com/tholepin/thole/internal/picture/decode"
)

// List is the path that stands for the paths in [Job.Stdin].
const List = "-"

// input is a file to read, or something met on the way to one.
type input struct {
	path    string
	skipped string // its kind, if it is passed over
	foreign bool   // it is named, but in another shard
	kept    span   // where an earlier run wrote its records
	err     error  // of a folder that cannot be read, or a fatalError
}

// inputs yields the job's share of the files, in order.
func (j *Job) inputs() iter.Seq[input] {
	return func(yield func(input) bool) {
		w := walker{j, yield, j.Task.sideFolders()}
		for _, path := range j.Paths {
			if !w.argument(path) {
				return
			}
		}
	}
}

// walker's methods report whether to go on.
type walker struct {
	job         *Job
	yield       func(input) bool
	sideFolders sideFolders
}

func (w *walker) argument(path string) bool {
	switch {
	case path == List:
		return w.list()
	case isFolder(path):
		return w.folder(folderPrefix(path), "", "")
	default:
		return w.named(path, w.job.Shard.has(path))
	}
}

// named takes a file of the command line or the list.
func (w *walker) named(path string, inShard bool) bool {
	in := input{path: path, foreign: !inShard}
	if w.job.leavesOut(path, w.sideFolders) {
		in.skipped = inSideFolder(filepath.Dir(path))
	}
	return w.job.writes(path) || w.yield(in)
}

func (w *walker) list() bool {
	for line, err := range textfile.Lines(w.job.Stdin) {
		if strings.ContainsRune(line, 0) {
			err = errors.New("want a list of paths, one on each line, but got a NUL byte; for a picture there, give /dev/stdin in place of -")
		}
		if err != nil {
			w.yield(input{err: fatalError{fmt.Errorf("standard input: %w", err)}})
			return false
		}
		for _, path := range pathsIn(line) {
			if strings.TrimSpace(path) != "" && !w.named(unpadded(path), w.job.Shard.has(path)) {
				return false
			}
		}
	}
	return true
}

// pathsIn takes a lone CR for the end of a line too, unless it is part of a file's name.
func pathsIn(line string) []string {
	if strings.Contains(line, "\r") {
		if _, err := os.Lstat(line); err != nil {
			return strings.Split(line, "\r")
		}
	}
	return []string{line}
}

// unpadded drops the blanks that end a line, as after Windows' echo, unless they are part of a file's name.
func unpadded(line string) string {
	if trimmed := strings.TrimRight(line, " \t"); trimmed != line {
		if _, err := os.Lstat(line); errors.Is(err, fs.ErrNotExist) {
			return trimmed
		}
	}
	return line
}

// folder walks root+below depth first, in the byte order of each folder's names. Each of the two
// is empty or ends in a separator. side is the side folder that it is in, or "": there the run's own files
// are left out, and any others are skipped.
func (w *walker) folder(root, below, side string) bool {
	entries, err := os.ReadDir(root + below + ".")
	if err != nil {
		// Any shard may have files here, so every shard reports it.
		return w.yield(input{path: filepath.Clean(root + below), err: err})
	}
	for _, entry := range entries {
		name, more := below+entry.Name(), true
		hidden := strings.HasPrefix(entry.Name(), ".")
		switch {
		case w.job.writes(root + name):
		case side != "" && (sideNamed.MatchString(name) || hidden && strings.HasSuffix(name, ".tmp")):
		case entry.IsDir() && side == "" && w.sideFolders.has(root+name):
			more = w.folder(root, name+string(filepath.Separator), root+name)
		case entry.IsDir() && !hidden:
			more = w.folder(root, name+string(filepath.Separator), side)
		case !w.job.Shard.has(name):
		case side != "":
			more = w.yield(input{path: root + name, skipped: inSideFolder(side)})
		default:
			more = w.yield(input{path: root + name, skipped: skippedKind(root+name, entry)})
		}
		if !more {
			return false
		}
	}
	return true
}

func inSideFolder(folder string) string { return "in the output folder " + folder }

// writes reports whether path is the output, its state or its lock, as a shell's * finds them.
func (j *Job) writes(path string) bool {
	suffix, ok := strings.CutPrefix(filepath.Base(path), filepath.Base(j.Output))
	return ok && j.Output != "" && slices.Contains([]string{"", stateSuffix, lockSuffix}, suffix) && sameFile(path, j.Output+suffix)
}

// skippedKind is "" for a picture, and for a broken link with a picture's name, so that it gets an error record.
func skippedKind(path string, entry fs.DirEntry) string {
	if strings.HasPrefix(entry.Name(), ".") {
		return "hidden"
	}
	if !entry.Type().IsRegular() {
		switch info, err := os.Stat(path); {
		case err != nil:
		case info.IsDir():
			return "linked to a folder"
		case !info.Mode().IsRegular():
			return "pipe or device"
		}
	}
	if decode.Named(path) {
		return ""
	}
	return cmp.Or(strings.ToLower(filepath.Ext(path)), "without an extension")
}

// folderPrefix spells a folder one way, so that "./photos/" and "photos" give the same records.
func folderPrefix(folder string) string {
	if clean := filepath.Clean(folder); sameFile(clean, folder) { // They differ if ".." follows a link.
		folder = clean
	}
	switch {
	case folder == ".":
		return ""
	case os.IsPathSeparator(folder[len(folder)-1]):
		return folder
	default:
		return folder + string(filepath.Separator)
	}
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
