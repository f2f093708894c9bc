package batch

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
)

// Shard is share Index of Count, counted from 0. The zero value is the whole. It is a flag's value.
type Shard struct{ Index, Count uint64 }

// Set parses "I/N".
func (s *Shard) Set(text string) error {
	left, right, _ := strings.Cut(text, "/")
	index, indexErr := strconv.ParseUint(left, 10, 64)
	count, countErr := strconv.ParseUint(right, 10, 64)
	if indexErr != nil || countErr != nil || index >= count {
		return errors.New("want I/N with I from 0 to N-1, such as 0/4")
	}
	*s = Shard{index, count}
	return nil
}

// String is empty for the whole.
func (s Shard) String() string {
	if s.Count <= 1 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

func (Shard) Type() string { return "shard" }

// has must never change: runs on other machines and of other releases rely on it.
func (s Shard) has(path string) bool {
	if s.Count <= 1 {
		return true
	}
	sum := sha256.Sum256([]byte(filepath.ToSlash(path)))
	return binary.BigEndian.Uint64(sum[:])%s.Count == s.Index
}
