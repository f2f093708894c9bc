// Package hub downloads Paddle and ONNX models from huggingface.co, or a mirror of it, into a cache folder.
//
// A model's name is "hf:OWNER/NAME". "/PATH" may follow, to choose a folder or a graph file in the
// repository, and then "@REVISION": a branch, a tag or a commit, "main" by default. The hub's own
// "hf://OWNER/NAME[@REVISION][/PATH]" is a name too. docs/hub.md says which files are downloaded, and describes the cache.
package hub

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/tholepin/thole/internal/format"
)

// The kinds of error in this package, for [errors.Is].
var (
	// ErrName marks a name that is not of the form hf:OWNER/NAME[/PATH][@REVISION].
	ErrName = errors.New("not a model's name")
	// ErrNotFound marks a repository, revision or path that does not exist, or does not hold one model.
	ErrNotFound = errors.New("no such model")
	// ErrAccess marks a refusal by the hub. Without a token, a misspelt name is refused too.
	ErrAccess = errors.New("access denied")
	// ErrOffline marks a hub that had to be asked and was not: it cannot be reached, or
	// [Options.Offline] forbids it.
	ErrOffline = errors.New("offline")
)

// Options changes how [Pull] works. An empty field takes its value from the environment.
type Options struct {
	// CacheDir is the cache folder. The default is THOLE_CACHE, or else "thole" in [os.UserCacheDir].
	CacheDir string
	// Endpoint is the hub's address. The default is HF_ENDPOINT, or else https://huggingface.co.
	Endpoint string
	// Token opens private and gated models. It is sent to the endpoint alone. The default is HF_TOKEN,
	// or else the one that "hf auth login" saved.
	Token string
	// Offline forbids any use of the network, as HF_HUB_OFFLINE=1 does. It overrides Refresh.
	Offline bool
	// Refresh asks the hub even if the model is cached. It fetches the revision's newest commit, and
	// checks the hashes of cached files and mends them. A graph without its weights is then an [ErrNotFound].
	Refresh bool
	// Progress, if set, is called as bytes arrive, on the goroutine that called Pull. It is not
	// called if there is nothing to download.
	Progress func(Progress)
}

// Progress is the state of a download.
type Progress struct {
	// Model is the name that was given to Pull, and File the one in it that is arriving.
	Model, File string
	// Done and Total count bytes over all the files that are downloaded. Done falls if a file has
	// to start again, and Total rises if a graph turns out to name further files.
	Done, Total int64
}

// Pull returns the folder of the named model, which it downloads unless it is in the cache. The
// folder holds the files of one commit, each checked against the hub's size and hash. It is shared,
// and must not be changed. Any number of goroutines and processes may pull at once.
func Pull(ctx context.Context, name string, options Options) (dir string, err error) {
	return pull(ctx, name, options, modelFiles)
}

// pull is Pull of the files that choose picks from a repository.
func pull(ctx context.Context, text string, options Options, choose chooser) (string, error) {
	n, err := parseName(text)
	if err != nil {
		return "", err
	}
	token, saved := findToken(options.Token)
	options.Token = token
	dir, err := n.pull(ctx, options, choose)
	if saved && errors.Is(err, ErrAccess) { // A login that has expired must not close the public models.
		options.Token = ""
		if public, again := n.pull(ctx, options, choose); !errors.Is(again, ErrAccess) {
			dir, err = public, again
		}
	}
	switch {
	case err == nil:
		return dir, nil
	case ctx.Err() != nil:
		err = ctx.Err()
	}
	return "", fmt.Errorf("%s: %w", text, redacted{err, token})
}

func (n name) pull(ctx context.Context, options Options, choose chooser) (string, error) {
	cached, err := openRepository(options.CacheDir, n)
	if err != nil {
		return "", err
	}
	offline := options.Offline || isSet("HF_HUB_OFFLINE")
	check := func(string) error { return nil }
	if options.Refresh {
		check = checkWeights
	}
	if dir, ok := cached.lookUp(n.revision); ok && (offline || !options.Refresh) {
		return dir, check(dir)
	}
	advice := fmt.Sprintf("run \"thole pull %s\" with a network, or give a model's folder in place of the name", n.text)
	if offline {
		return "", fmt.Errorf("%w, and the cache has no whole copy in %s; unset HF_HUB_OFFLINE and %s", ErrOffline, cached.dir, advice)
	}
	c, err := newClient(options.Endpoint, options.Token)
	if err != nil {
		return "", err
	}
	s, spare, err := c.list(ctx, n, choose)
	switch unreachable := errors.Is(err, errUnreachable); {
	case unreachable && options.Refresh:
		return "", fmt.Errorf("%w: %w; check the network, HF_ENDPOINT and any proxy", ErrOffline, err)
	case unreachable:
		return "", fmt.Errorf("%w: %w; the model is not cached: set HF_ENDPOINT to a mirror, %s", ErrOffline, err, advice)
	case err != nil:
		return "", err
	}
	return cached.store(ctx, n.revision, s, &download{client: c, name: n, commit: s.Commit, spare: spare, report: options.Progress}, check)
}

// checkWeights fails for a graph that could be inspected, but not loaded.
func checkWeights(dir string) error {
	if fault, ok := errors.AsType[*format.FileError](format.FromOS(dir).CheckWeights()); ok {
		return fmt.Errorf("%w: the repository has a graph without its weights: %s: %w", ErrNotFound, filepath.Base(fault.Path), fault.Err)
	}
	return nil
}

// redacted hides the token, which a server or a proxy might quote back.
type redacted struct {
	error
	token string
}

func (r redacted) Error() string {
	if r.token == "" {
		return r.error.Error()
	}
	return strings.ReplaceAll(r.error.Error(), r.token, "[token]")
}

func (r redacted) Unwrap() error { return r.error }
