package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

const (
	maxListingBytes = 64 << 20
	// linkedHash and linkedSize describe a file in the redirect to its storage.
	linkedHash = "X-Linked-Etag"
	linkedSize = "X-Linked-Size"
)

// listing is the hub's description of a revision.
type listing struct {
	SHA      string `json:"sha"`
	Siblings []struct {
		Name   string `json:"rfilename"`
		Size   *int64 `json:"size"`
		BlobID string `json:"blobId"`
		// LFS describes a file kept in LFS or Xet. BlobID is then the hash of its pointer.
		LFS *struct {
			Size   int64  `json:"size"`
			SHA256 string `json:"sha256"`
		} `json:"lfs"`
	} `json:"siblings"`
}

func (l *listing) files() []file {
	files := make([]file, len(l.Siblings))
	for i, s := range l.Siblings {
		switch {
		case s.LFS != nil:
			files[i] = file{Name: s.Name, Size: s.LFS.Size, Hash: s.LFS.SHA256}
		case s.Size != nil:
			files[i] = file{Name: s.Name, Size: *s.Size, Hash: s.BlobID}
		default:
			files[i] = file{Name: s.Name}
		}
	}
	return files
}

// list asks which commit a revision is, and for the size and hash of each file that choose picks.
func (c *client) list(ctx context.Context, n name, choose chooser) (s snapshot, spare []file, err error) {
	var l listing
	path := "/api/models/" + n.repository + "/revision/" + url.PathEscape(n.revision) + "?blobs=true"
	err = c.ask(ctx, http.MethodGet, path, func(_ *http.Response, body io.Reader) error {
		text, err := io.ReadAll(io.LimitReader(body, maxListingBytes))
		if err == nil && json.Unmarshal(text, &l) != nil {
			err = fmt.Errorf("%s does not answer with a list of files; check HF_ENDPOINT and any proxy", c.endpoint.Host)
		}
		return err
	})
	if err != nil {
		return snapshot{}, nil, err
	}
	if isHash(n.revision) && l.SHA != n.revision {
		return snapshot{}, nil, fmt.Errorf("the hub offers the commit %.80q in place of the one named", l.SHA)
	}
	s.Commit = l.SHA
	s.Files, spare, err = choose(n, l.files())
	if err == nil {
		err = c.complete(ctx, n, s)
	}
	return s, spare, err
}

// complete checks a snapshot, and fills in the sizes and hashes that the listing lacked.
func (c *client) complete(ctx context.Context, n name, s snapshot) error {
	err := s.check()
	for i := 0; err == nil && i < len(s.Files); i++ {
		if f := &s.Files[i]; !f.isDescribed() {
			err = c.describe(ctx, n, s.Commit, f)
		}
	}
	return err
}

func (f file) isDescribed() bool { return f.Size >= 0 && isHash(f.Hash) }

// describe takes a file's size and hash from its headers, for mirrors that list only names.
func (c *client) describe(ctx context.Context, n name, commit string, f *file) error {
	path := filePath(n, commit, *f)
	err := c.ask(ctx, http.MethodHead, path, func(response *http.Response, _ io.Reader) error {
		tag := cmp.Or(response.Header.Get(linkedHash), response.Header.Get("ETag"))
		f.Hash, f.Size = strings.Trim(strings.TrimPrefix(tag, "W/"), `"`), -1
		if size, err := strconv.ParseInt(response.Header.Get(linkedSize), 10, 64); err == nil {
			f.Size = size
		} else if response.StatusCode == http.StatusOK { // A redirect's length is that of its own text.
			f.Size = response.ContentLength
		}
		return nil
	})
	if err == nil && f.Size < 0 && isHash(f.Hash) {
		// The storage knows the size. Its address may be signed for GET alone, so that is begun and dropped.
		err = c.ask(ctx, http.MethodGet, path, func(response *http.Response, _ io.Reader) error {
			f.Size = response.ContentLength
			return nil
		})
	}
	if err == nil && !f.isDescribed() {
		err = fmt.Errorf("%s gives no size and hash to check it against", c.endpoint.Host)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	return nil
}

// ask is send with retries.
func (c *client) ask(ctx context.Context, method, path string, receive func(*http.Response, io.Reader) error) error {
	return retry(ctx, func() (bool, error) { return false, c.send(ctx, method, path, 0, receive) })
}

func filePath(n name, commit string, f file) string {
	return (&url.URL{Path: "/" + n.repository + "/resolve/" + commit + "/" + f.Folder + f.Name}).EscapedPath()
}
