package batch

import (
	"os"
	"path/filepath"
)

// speller gives each file one path, however it was spelled: absolute, and with no links among its
// folders. A link to a file is an input in its own right. It is not safe for concurrent use.
type speller struct {
	// current is the working folder, and first that of the output's first run, if it was another.
	current, first string
	// Files come folder by folder, so only the last is remembered.
	folder, resolved string
}

func newSpeller(first string) *speller {
	s := &speller{current: workingFolder()}
	if first != s.current {
		s.first = first
	}
	return s
}

func workingFolder() string {
	folder, _ := os.Getwd() // Without one, relative paths match only one another.
	return folder
}

func (s *speller) spell(path string) string {
	if !filepath.IsAbs(path) {
		base := s.current
		if s.first != "" {
			if _, err := os.Lstat(path); err != nil {
				base = s.first
			}
		}
		path = base + string(filepath.Separator) + path // Cleaning would be wrong where ".." follows a link.
	}
	folder, name := filepath.Split(path)
	if folder != s.folder {
		resolved, err := filepath.EvalSymlinks(folder)
		if err != nil {
			resolved = folder
		}
		s.folder, s.resolved = folder, resolved
	}
	return filepath.Join(s.resolved, name)
}
