package hub

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tholepin/thole/internal/format"
	_ "github.com/tholepin/thole/internal/format/readers" // registers the readers
)

// snapshot is a model at one commit. The cache stores it as JSON.
type snapshot struct {
	Commit string `json:"commit"`
	Files  []file `json:"files"`
}

type file struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
	// Hash is the SHA-256 of a large file's content, or the SHA-1 of a small file's git blob.
	Hash string `json:"hash"`
}

// isHash reports whether text is a SHA-1 or a SHA-256, as a commit's name is too.
var isHash = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`).MatchString

// check fails if the snapshot cannot be stored safely.
func (s snapshot) check() error {
	if !isHash(s.Commit) {
		return fmt.Errorf("the hub gives %.80q as the commit, which is no hash", s.Commit)
	}
	for _, f := range s.Files {
		if _, err := filepath.Localize(f.Name); err != nil || !isInside(f.Name) {
			return fmt.Errorf("the hub lists a file with the unsafe name %.200q", f.Name)
		}
	}
	return nil
}

func (f file) in(folder string) string { return filepath.Join(folder, filepath.FromSlash(f.Name)) }

func (f file) newHash() hash.Hash {
	if len(f.Hash) == 2*sha256.Size {
		return sha256.New()
	}
	h := sha1.New()
	fmt.Fprintf(h, "blob %d\x00", f.Size)
	return h
}

func digest(h hash.Hash) string { return hex.EncodeToString(h.Sum(nil)) }

// isIntact reports whether folder holds the file with the right content.
func (f file) isIntact(folder string) bool {
	stored, err := os.Open(f.in(folder))
	if err != nil {
		return false
	}
	defer stored.Close()
	h := f.newHash()
	_, err = io.Copy(h, stored)
	return err == nil && digest(h) == f.Hash
}

// maxTextBytes is far above any config or dictionary. A larger text is a data set.
const maxTextBytes = 16 << 20

// modelFiles picks the graphs at the top of a repository, their weights, and the configs,
// dictionaries and labels beside them.
func modelFiles(all []file) ([]file, error) {
	listed := fileNames{}
	for _, f := range all {
		listed[f.Name] = true
	}
	needed := map[string]bool{}
	var nested string
	var filePerParameter bool
	for _, f := range all {
		switch {
		case !format.IsGraph(listed, f.Name):
		case strings.Contains(f.Name, "/"):
			nested = f.Name
		default:
			needed[f.Name] = true
			combined, scattered := format.WeightFiles(listed, f.Name)
			if i := slices.IndexFunc(combined, listed.IsFile); i >= 0 {
				needed[combined[i]] = true
			} else if scattered {
				filePerParameter = true
			}
		}
	}
	switch {
	case len(needed) == 0 && nested != "":
		return nil, fmt.Errorf("%w: the repository has Paddle models only in folders, such as %.200q; download one and give its path", ErrNotFound, nested)
	case len(needed) == 0:
		return nil, fmt.Errorf("%w: the repository holds no %s", ErrNotFound, format.WantedGraphs)
	}
	return slices.DeleteFunc(slices.Clone(all), func(f file) bool {
		extension := strings.ToLower(path.Ext(f.Name))
		isText := slices.Contains([]string{".yml", ".yaml", ".txt"}, extension) && !strings.Contains(f.Name, "/") && f.Size <= maxTextBytes
		isParameter := filePerParameter && format.MayBeParameter(f.Name)
		return strings.HasPrefix(f.Name, ".") || !needed[f.Name] && !isText && !isParameter
	}), nil
}

// fileNames is the names of a repository's files, whose contents are not at hand.
type fileNames map[string]bool

func (l fileNames) IsFile(name string) bool { return l[name] }

func (fileNames) Head(string) []byte { return nil }
