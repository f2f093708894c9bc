package batch

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"unicode"

	"golang.org/x/sync/errgroup"

	"github.com/tholepin/thole/internal/base/stopwatch"
	"github.com/tholepin/thole/internal/picture/raster"
)

// Page is one decoded picture of a file.
type Page struct {
	File    string
	Index   int
	Picture *raster.RGB

	side  *sideFiles
	saves *errgroup.Group
	times *stopwatch.Times
}

// Result is what a task found on a page.
type Result struct {
	// Fields is a struct whose JSON keys follow file, page, width and height in the record.
	Fields any
	// Text is the plain output, line by line and not escaped.
	Text []string
	// Content is what the task's documents are made of.
	Content any
}

// Save writes a side file of the page into one of the task's Folders, and returns its path. The file
// is whole on the disk before the page's record is written. A failure to write ends the run, as it
// would recur on every page. A side file that would replace an input fails the page.
func (p Page) Save(folder, suffix string, encode func(io.Writer) error) (string, error) {
	var content bytes.Buffer
	encoding := p.times.Start(stopwatch.Write)
	err := encode(&content)
	encoding.Stop()
	if err != nil {
		return "", err
	}
	path := filepath.Join(folder, p.sideName()+suffix)
	if err := p.side.check(path, p.File); err != nil {
		return "", err
	}
	p.saves.Go(func() error { // No core waits for the disk.
		defer p.times.Start(stopwatch.Write).Stop()
		return p.side.write(path, func(w io.Writer) error { _, err := content.WriteTo(w); return err })
	})
	return path, nil
}

func (p Page) sideName() string { return fmt.Sprintf("%s-%d", sideStem(p.File), p.Index) }

// sideStem depends on the path alone, so resumed runs and other shards agree on it. The hash of the
// path tells apart files whose names are alike, even where the file system ignores case.
func sideStem(path string) string {
	const maxStem = 48 // characters, of up to four bytes each
	base := filepath.Base(path)
	stem := strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) || r == '-' {
			return r
		}
		return '_'
	}, strings.TrimSuffix(base, filepath.Ext(base)))
	sum := sha256.Sum256([]byte(filepath.ToSlash(path)))
	return fmt.Sprintf("%.*s-%x", maxStem, stem, sum[:8])
}
