package hub

import (
	"context"
	"fmt"
	"hash"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"github.com/tholepin/thole/internal/base/atomicfile"
)

// download is the fetching of one commit's files.
type download struct {
	client *client
	name   name
	commit string
	// spare has the files that are fetched only if a graph names them.
	spare  []file
	report func(Progress)

	finished, total int64
}

// named returns the further files in which the graphs among some local files keep their weights.
func (d *download) named(ctx context.Context, paths []string) ([]file, error) {
	named := namedFiles(paths, d.spare)
	return named, d.client.complete(ctx, d.name, snapshot{d.commit, named})
}

// fetch puts files into folder, and checks each.
func (d *download) fetch(ctx context.Context, files []file, folder string) error {
	for _, f := range files {
		d.total += f.Size
	}
	for _, f := range files {
		t := transfer{want: f, hash: f.newHash(), report: func(size int64) {
			if d.report != nil {
				d.report(Progress{Model: d.name.text, File: f.Name, Done: d.finished + size, Total: d.total})
			}
		}}
		if err := t.run(ctx, d.client, filePath(d.name, d.commit, f), f.in(folder)); err != nil {
			return fmt.Errorf("%s: %w", f.Name, err)
		}
		d.finished += f.Size
	}
	return nil
}

// transfer is one file on its way. After a break it goes on where it stopped.
type transfer struct {
	want   file
	report func(size int64)
	out    *os.File
	hash   hash.Hash // of the size bytes in out
	size   int64
}

func (t *transfer) run(ctx context.Context, c *client, source, target string) (err error) {
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	// O_EXCL catches two names that this file system takes for one.
	if t.out, err = os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666); err != nil {
		return err
	}
	t.report(0)
	var furthest int64
	return atomicfile.Finish(t.out, retry(ctx, func() (advanced bool, err error) {
		if t.size == t.want.Size { // The last try got all the bytes, and they were wrong.
			t.restart()
		}
		err = c.send(ctx, http.MethodGet, source, t.size, t.receive)
		advanced, furthest = furthest < t.size && t.size < t.want.Size, max(furthest, t.size)
		return advanced, err
	}))
}

func (t *transfer) restart() { t.size, t.hash = 0, t.want.newHash() }

func (t *transfer) receive(response *http.Response, body io.Reader) error {
	if response.StatusCode != http.StatusPartialContent {
		t.restart()
	}
	if _, err := io.Copy(t, io.LimitReader(body, t.want.Size-t.size)); err != nil {
		return err
	}
	if t.size < t.want.Size {
		err := fmt.Errorf("the download has %d bytes, but the hub gives a size of %d", t.size, t.want.Size)
		t.restart() // The answer was whole, so it is not the start of the right file.
		return transient{error: err}
	}
	if extra, _ := io.CopyN(io.Discard, body, 1); extra > 0 {
		return transient{error: fmt.Errorf("the download is longer than the size of %d bytes that the hub gives", t.want.Size)}
	}
	if got := digest(t.hash); got != t.want.Hash {
		return transient{error: fmt.Errorf("the download is corrupt: its hash is %s, but the hub gives %s", got, t.want.Hash)}
	}
	return nil
}

func (t *transfer) Write(p []byte) (int, error) {
	n, err := t.out.WriteAt(p, t.size)
	t.hash.Write(p[:n])
	t.size += int64(n)
	t.report(t.size)
	return n, err
}
