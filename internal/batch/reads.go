package batch

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"

	"github.com/tholepin/thole/internal/picture/decode"
)

// Reads is a set of files that a run reads, and so must not replace. It knows them under any name.
// The keys are sizes, which keep a search short.
type Reads map[int64][]fs.FileInfo

// Add passes over all but regular files.
func (r Reads) Add(paths ...string) {
	for _, path := range paths {
		r.add(os.Stat(path))
	}
}

func (r Reads) add(info fs.FileInfo, err error) {
	if err == nil && info.Mode().IsRegular() {
		r[info.Size()] = append(r[info.Size()], info)
	}
}

// Check is an error if writing any of the outputs would replace a file of the set.
func (r Reads) Check(outputs ...string) error {
	for _, output := range outputs {
		info, err := os.Stat(output)
		if err == nil && slices.ContainsFunc(r[info.Size()], func(read fs.FileInfo) bool { return os.SameFile(read, info) }) {
			return alsoAnInput(output)
		}
	}
	return nil
}

func alsoAnInput(output string) error {
	return fmt.Errorf("the output %s is also an input: choose another place for it", output)
}

// named returns the files that the command line names, with the list on standard input.
func (j *Job) named() Reads {
	reads := Reads{}
	sides := j.Task.sideFolders()
	for _, path := range j.Paths {
		if !j.leavesOut(path, sides) {
			reads.Add(path)
		}
	}
	if list, ok := j.Stdin.(*os.File); ok && slices.Contains(j.Paths, List) {
		reads.add(list.Stat())
	}
	return reads
}

// checkOutput is an error if a journal at the output would replace something that the run reads.
func (j *Job) checkOutput(output string, settings recorded) error {
	reads := Reads{}
	reads.Add(settings.files()...)
	reads.Add(j.PasswordFile)
	if err := reads.Check(output, output+stateSuffix, output+lockSuffix, temporaryName(output)); err != nil {
		return err
	}
	head := headOf(output)
	hasPages := decode.Recognized(head) || decode.IsPDF(head)
	if _, err := os.Stat(output + stateSuffix); len(head) == 0 || err == nil && !hasPages {
		return nil // An earlier run's output is left out of the inputs.
	}
	if err := j.named().Check(output); err != nil || !hasPages && !decode.Named(output) {
		return err
	}
	if slices.Contains(j.Paths, List) {
		return fmt.Errorf("the output %s is a picture, which the list may name: choose another file", output)
	}
	whole := Job{Paths: j.Paths}
	for in := range whole.inputs() {
		if in.skipped == "" && sameFile(in.path, output) {
			return alsoAnInput(output)
		}
	}
	return nil
}

func headOf(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, headBytes))
	return head
}
