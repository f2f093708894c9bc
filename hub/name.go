package hub

import (
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"unicode"
)

const scheme = "hf:"

// IsName reports whether a model is given by name, and not by path: whether it starts with "hf:".
// Write "./hf:x" for a folder that is so called.
func IsName(model string) bool { return strings.HasPrefix(model, scheme) }

type name struct {
	text                 string // as the user gave it
	repository, revision string
}

var repositoryPattern = regexp.MustCompile(`^\w[\w.-]{0,95}/\w[\w.-]{0,95}$`)

func parseName(text string) (name, error) {
	repository, revision, hasRevision := strings.Cut(strings.TrimPrefix(text, scheme), "@")
	if !hasRevision {
		revision = "main"
	}
	// The hub allows no "--" in a repository's name, so in the cache it can stand for the slash.
	if !IsName(text) || !repositoryPattern.MatchString(repository) || strings.Contains(repository, "--") || !isInside(revision) {
		return name{}, fmt.Errorf("%q is %w: want hf:OWNER/NAME or hf:OWNER/NAME@REVISION", text, ErrName)
	}
	return name{text, repository, revision}, nil
}

// isInside reports whether a slash-separated path stays below its folder, on any system.
func isInside(path string) bool {
	return fs.ValidPath(path) && path != "." && !strings.ContainsAny(path, `\:`) && !strings.ContainsFunc(path, unicode.IsControl)
}
