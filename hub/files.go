package hub

import (
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"regexp"
)

// snapshot is a model at one commit. The cache stores it as JSON.
type snapshot struct {
	Commit string `json:"commit"`
	Files  []file `json:"files"`
}

type file struct {
	// Name is the path in the model's folder. Folder, which ends in a slash, comes before it in the repository.
	Name   string `json:"name"`
	Folder string `json:"folder,omitempty"`
	Size   int64  `json:"size"`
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
		if _, err := filepath.Localize(f.Name); err != nil || !isInside(f.Folder+f.Name) {
			return fmt.Errorf("the hub lists a file with the unsafe name %.200q", f.Folder+f.Name)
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
