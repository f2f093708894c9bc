package hub

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/tholepin/thole/internal/base/atomicfile"
)

// layoutVersion names the folder of the layout that docs/hub.md describes. Every later release
// must read it, so another layout takes another folder.
const layoutVersion = "v1"

// repository is the cache's folder for one repository, or for one path in it.
type repository struct{ dir string }

func openRepository(cacheDir string, n name) (repository, error) {
	if cacheDir = cmp.Or(cacheDir, os.Getenv("THOLE_CACHE")); cacheDir == "" {
		user, err := os.UserCacheDir()
		if err != nil {
			return repository{}, fmt.Errorf("there is no cache folder (%w): set THOLE_CACHE to one", err)
		}
		cacheDir = filepath.Join(user, "thole")
	}
	dir := filepath.Join(cacheDir, "hub", layoutVersion, strings.Replace(n.repository, "/", "--", 1))
	if n.path != "" { // Each path is kept apart, so that what a name loads never depends on what else was pulled.
		sum := sha256.Sum256([]byte(n.path))
		dir = filepath.Join(dir, "paths", hex.EncodeToString(sum[:8]))
	}
	return repository{dir}, nil
}

func (r repository) commitDir(commit string) string { return filepath.Join(r.dir, "commits", commit) }

// revisionFile escapes capitals too, since some file systems do not tell them from small letters.
func (r repository) revisionFile(revision string) string {
	var escaped []byte
	for _, c := range []byte(revision) {
		if 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '.' || c == '-' || c == '_' {
			escaped = append(escaped, c)
		} else {
			escaped = fmt.Appendf(escaped, "%%%02x", c)
		}
	}
	return filepath.Join(r.dir, "revisions", string(escaped)+".json")
}

// lookUp returns a revision's folder if all its files are there at their sizes. It writes nothing
// and takes no lock, so it works on a read-only cache, and during another's download.
func (r repository) lookUp(revision string) (dir string, ok bool) {
	var s snapshot
	text, err := os.ReadFile(r.revisionFile(revision))
	if err != nil || json.Unmarshal(text, &s) != nil || s.check() != nil {
		return "", false
	}
	dir = r.commitDir(s.Commit)
	for _, f := range s.Files {
		if info, err := os.Stat(f.in(dir)); err != nil || info.Size() != f.Size {
			return "", false
		}
	}
	return dir, len(s.Files) > 0
}

// store makes s, with the files that its graphs name, the snapshot of a revision. It downloads what the cache lacks.
// If check fails, the revision stays as it was.
func (r repository) store(ctx context.Context, revision string, s snapshot, d *download, check func(dir string) error) (string, error) {
	for _, folder := range []string{r.commitDir(s.Commit), r.revisionFile(revision)} {
		if err := os.MkdirAll(filepath.Dir(folder), 0o777); err != nil {
			return "", fmt.Errorf("%w; set THOLE_CACHE to a folder that can be written", err)
		}
	}
	lock := flock.New(filepath.Join(r.dir, "lock"), flock.SetPermissions(0o666))
	if _, err := lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return "", fmt.Errorf("locking the cache: %w; set THOLE_CACHE to a folder that can be written", err)
	}
	defer lock.Close()

	dir, partial := r.commitDir(s.Commit), filepath.Join(r.dir, "partial")
	if err := os.RemoveAll(partial); err != nil { // It is what a killed process left.
		return "", err
	}
	defer os.RemoveAll(partial)
	intact, lacking := sortOut(s.Files, dir)
	if err := d.fetch(ctx, lacking, partial); err != nil {
		return "", err
	}
	named, err := d.named(ctx, slices.Concat(paths(intact, dir), paths(lacking, partial)))
	if err != nil {
		return "", err
	}
	_, further := sortOut(named, dir)
	if err := d.fetch(ctx, further, partial); err != nil {
		return "", err
	}
	if err := move(slices.Concat(lacking, further), partial, dir); err != nil {
		return "", err
	}
	if err := check(dir); err != nil {
		return "", err
	}
	s.Files = slices.Concat(s.Files, named)
	for _, key := range slices.Compact([]string{s.Commit, revision}) {
		if err := atomicfile.Write(r.revisionFile(key), func(w io.Writer) error { return json.NewEncoder(w).Encode(s) }); err != nil {
			return "", err
		}
	}
	return dir, nil
}

func sortOut(files []file, dir string) (intact, lacking []file) {
	for _, f := range files {
		if f.isIntact(dir) {
			intact = append(intact, f)
		} else {
			lacking = append(lacking, f)
		}
	}
	return intact, lacking
}

func paths(files []file, dir string) (paths []string) {
	for _, f := range files {
		paths = append(paths, f.in(dir))
	}
	return paths
}

// move renames a new folder as a whole. One that exists may be in use, and is mended file by file.
func move(files []file, from, to string) error {
	if _, err := os.Stat(to); err != nil {
		return os.Rename(from, to)
	}
	for _, f := range files {
		if err := os.MkdirAll(filepath.Dir(f.in(to)), 0o777); err != nil {
			return err
		}
		if err := os.Rename(f.in(from), f.in(to)); err != nil {
			return err
		}
	}
	return nil
}
