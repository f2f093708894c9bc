package batch

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/tholepin/thole/internal/base/atomicfile"
	"github.com/tholepin/thole/internal/picture/decode"
)

// sideFiles writes all that a run saves apart from its records. It is safe for concurrent use.
type sideFiles struct {
	// tag marks the temporary files, so that the next run on the same output can clear those of a killed one.
	tag   string
	reads func() (Reads, error)
}

func (j *Job) newSideFiles(tag string, settings func() (recorded, error)) *sideFiles {
	return &sideFiles{tag, sync.OnceValues(func() (Reads, error) {
		reads := j.named()
		all, err := settings()
		reads.Add(all.files()...)
		reads.Add(j.PasswordFile)
		return reads, err
	})}
}

// check is an error if a side file of source would replace it, or anything else that the run is known to read.
// The files in a side folder are not inputs unless they are named.
func (s *sideFiles) check(path, source string) error {
	if _, err := os.Stat(path); err != nil {
		return nil //nolint:nilerr // There is nothing to replace, or else writing fails.
	}
	if sameFile(path, source) {
		return alsoAnInput(path)
	}
	reads, err := s.reads()
	if err != nil {
		return err
	}
	return reads.Check(path)
}

// write saves a file that has passed check. It must lie right in one of the task's Folders.
func (s *sideFiles) write(path string, fill func(io.Writer) error) error {
	return atomicfile.WriteTagged(path, s.tag, fill)
}

// sideNamed matches the names that [Page.Save] gives, and those of documents.
var sideNamed = regexp.MustCompile(`-[0-9a-f]{16}(-\d+\.[a-z.]+|\.(txt|hocr|pdf))$`)

// sideFolders are those of a task that exist.
type sideFolders []fs.FileInfo

func (t *Task) sideFolders() (folders sideFolders) {
	for _, folder := range t.Folders {
		if info, err := os.Stat(folder); err == nil {
			folders = append(folders, info)
		}
	}
	return folders
}

func (s sideFolders) has(folder string) bool {
	if len(s) == 0 {
		return false
	}
	info, err := os.Stat(folder)
	return err == nil && slices.ContainsFunc(s, func(side fs.FileInfo) bool { return os.SameFile(side, info) })
}

// leavesOut reports whether a named file is a side file among other inputs, which the run may replace.
func (j *Job) leavesOut(path string, sides sideFolders) bool {
	alone := len(j.Paths) == 1 && j.Paths[0] != List
	return !alone && len(sides) > 0 && sideNamed.MatchString(path) && sides.has(filepath.Dir(path))
}

// savesInputsIn is false of a folder that gets only documents which no walk would read, such as text.
func (t *Task) savesInputsIn(folder string) bool {
	uses := len(slices.DeleteFunc(slices.Clone(t.Folders), func(other string) bool { return other != folder }))
	for _, document := range t.Documents {
		if document.Folder == folder && !decode.Named(document.Suffix) {
			uses--
		}
	}
	return uses > 0
}

func (j *Job) makeFolders() error {
	for _, folder := range j.Task.Folders {
		if folder == "" {
			continue
		}
		if j.Task.savesInputsIn(folder) && slices.ContainsFunc(j.Paths, func(path string) bool { return sameFile(path, folder) }) {
			return fmt.Errorf("%s is an input, so the files saved there would become inputs too: choose another folder", folder)
		}
		if err := os.MkdirAll(folder, 0o777); err != nil {
			return err
		}
	}
	return nil
}
