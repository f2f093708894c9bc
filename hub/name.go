package hub

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

const scheme = "hf:"

// IsName reports whether a model is given by name, and not by path: whether it starts with "hf:".
// Write "./hf:x" for a folder that is so called.
func IsName(model string) bool { return strings.HasPrefix(model, scheme) }

type name struct {
	text                 string // as the user gave it
	repository, revision string
	path                 string // of a folder or a file in the repository, or ""
}

// namePattern is slow to compile, and most programs never need it.
var namePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^` + scheme + `(\w[\w.-]{0,95}/\w[\w.-]{0,95})(?:/([^@]*))?(?:@(.+))?$`)
})

// uriPattern matches the hub's own form, hf://[models/]OWNER/NAME[@REVISION][/PATH]. There a revision has no
// bare slash, unless it is one of the hub's special ones.
var uriPattern = regexp.MustCompile(`^hf://(?:models/)?([^/@]+/[^/@]+)(?:@(refs/(?:pr|convert)/[^/]+|[^/]+))?(/.*)?$`)

// otherKinds matches the URIs of repositories that are not models.
var otherKinds = regexp.MustCompile(`^hf://(datasets|spaces|kernels|buckets)/`)

// fromURI respells a model's URI as a name, and returns anything else as it is.
func fromURI(text string) string {
	parts := uriPattern.FindStringSubmatch(text)
	if parts == nil || otherKinds.MatchString(text) {
		return text
	}
	revision, err := url.PathUnescape(parts[2])
	switch {
	case err != nil:
		return text
	case revision != "":
		revision = "@" + revision
	}
	return scheme + parts[1] + parts[3] + revision
}

func parseName(text string) (name, error) {
	if parts := namePattern().FindStringSubmatch(fromURI(text)); parts != nil {
		n := name{text, parts[1], cmp.Or(parts[3], "main"), strings.TrimSuffix(parts[2], "/")}
		// The hub allows no "--" in a repository's name, so in the cache it can stand for the slash.
		if !strings.Contains(n.repository, "--") && isInside(n.revision) && (parts[2] == "" || isInside(n.path)) {
			return n, nil
		}
	}
	return name{}, fmt.Errorf("%q is %w: want hf:OWNER/NAME[/PATH][@REVISION]", text, ErrName)
}

// withPath spells the name of another path at the same revision.
func (n name) withPath(path string) string {
	text := scheme + n.repository + "/" + path
	if n.revision != "main" {
		text += "@" + n.revision
	}
	return text
}

// isInside reports whether a slash-separated path stays below its folder, on any system.
func isInside(path string) bool {
	return fs.ValidPath(path) && path != "." && !strings.ContainsAny(path, `\:`) && !strings.ContainsFunc(path, unicode.IsControl)
}
