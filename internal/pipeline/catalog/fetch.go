package catalog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/tholepin/thole/hub"
)

// patience is how long a hub may take to start sending, where the former models are at hand. A network
// that drops packets would otherwise hold up for minutes each start of a program that once needed none.
const patience = 5 * time.Second

// Fetcher turns names into folders.
type Fetcher struct {
	// Pull is [hub.Pull], or a function around it.
	Pull    func(context.Context, string, hub.Options) (string, error)
	Options hub.Options
	// Notify gets each thing that the user should be told.
	Notify func(string)
}

// Fetch returns the folders of a choice. If its models cannot be had and the former ones can, it says so
// and returns those.
func (f Fetcher) Fetch(ctx context.Context, c Choice) (Pair, error) {
	if c.Caveat != "" {
		f.Notify(c.Caveat)
	}
	if c.Former == (Pair{}) {
		return f.Get(ctx, c.Pair)
	}
	if _, err := f.Cached(ctx, c.Pair); err == nil {
		return f.Get(ctx, c.Pair) // The options may ask for a refresh.
	}
	former, lacking := f.Cached(ctx, c.Former)
	get := f.Get
	if lacking == nil {
		get = f.getPromptly
	}
	folders, err := get(ctx, c.Pair)
	if err == nil || ctx.Err() != nil {
		return folders, err
	}
	if lacking != nil {
		if !errors.Is(err, hub.ErrNotFound) && !errors.Is(err, hub.ErrAccess) {
			return Pair{}, err
		}
		former, lacking = f.Get(ctx, c.Former) // A mirror may have only what was once the default.
		if lacking != nil {
			return Pair{}, fmt.Errorf("%w; nor can the older default be had: %w", err, lacking)
		}
	}
	f.Notify(fmt.Sprintf("using the older PP-OCRv5 mobile, since PP-OCRv6 cannot be fetched: %v", err))
	return former, nil
}

// Get returns the folders of a pair, which it downloads unless they are in the cache.
func (f Fetcher) Get(ctx context.Context, names Pair) (folders Pair, err error) {
	if names.Det != "" {
		if folders.Det, err = f.Pull(ctx, names.Det, f.Options); err != nil {
			return Pair{}, fmt.Errorf("the detector: %w", err)
		}
	}
	if names.Rec != "" {
		if folders.Rec, err = f.Pull(ctx, names.Rec, f.Options); err != nil {
			return Pair{}, fmt.Errorf("the recogniser: %w", err)
		}
	}
	return folders, nil
}

// Cached is Get without a network.
func (f Fetcher) Cached(ctx context.Context, names Pair) (Pair, error) {
	f.Options.Offline = true
	return f.Get(ctx, names)
}

// getPromptly is Get, but gives up unless bytes soon start to arrive. It leaves ctx half its time at least.
func (f Fetcher) getPromptly(ctx context.Context, names Pair) (Pair, error) {
	wait := patience
	if deadline, ok := ctx.Deadline(); ok {
		wait = min(wait, time.Until(deadline)/2)
	}
	hurried, cancel := context.WithCancel(ctx)
	defer cancel()
	timer := time.AfterFunc(wait, cancel)
	defer timer.Stop()
	report := f.Options.Progress
	f.Options.Progress = func(p hub.Progress) {
		timer.Stop()
		if report != nil {
			report(p)
		}
	}
	folders, err := f.Get(hurried, names)
	if errors.Is(err, context.Canceled) && ctx.Err() == nil {
		err = fmt.Errorf("the hub sent nothing within %v; HF_HUB_OFFLINE=1 spares the wait", wait.Round(time.Millisecond))
	}
	return folders, err
}
