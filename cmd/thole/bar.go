package main

import (
	"os"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
)

// bar shows a share done, the rate and the time left on standard error, if that is a terminal.
// A failure to draw it does not stop the work.
type bar struct {
	terminal *os.File
	options  []progressbar.Option
	drawn    *progressbar.ProgressBar
}

func newBar(command *cobra.Command, options ...progressbar.Option) *bar {
	return &bar{terminal: asTerminal(command.ErrOrStderr()), options: options}
}

func (b *bar) show(done, total int64) {
	if b.terminal == nil {
		return
	}
	if b.drawn == nil {
		b.drawn = progressbar.NewOptions64(max(total, 1), append(b.options,
			progressbar.OptionSetWriter(b.terminal), progressbar.OptionSetWidth(15), progressbar.OptionThrottle(redrawEvery))...)
	}
	_ = b.drawn.Set64(done)
}

func (b *bar) erase() {
	if b.drawn != nil {
		_ = b.drawn.Clear()
	}
}
