package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tholepin/thole/internal/base/textfile"
	"github.com/tholepin/thole/internal/document/pdfium"
)

// pdfFlags say how an image command reads PDFs.
type pdfFlags struct {
	dpi          int
	passwordFile string
	timeout      time.Duration
}

func (f *pdfFlags) register(command *cobra.Command) {
	flags := command.Flags()
	flags.IntVar(&f.dpi, "dpi", 0, "read a PDF's pages at `N` dots an inch (default: a scan's own, or 200)")
	flags.StringVar(&f.passwordFile, "password-file", "", "open locked PDFs with the password in `FILE`")
	flags.DurationVar(&f.timeout, "page-timeout", pdfium.DefaultTimeout, "fail a PDF's page that is not drawn within `TIME`")
}

func (f *pdfFlags) check(command *cobra.Command) error {
	switch {
	case command.Flags().Changed("dpi") && (f.dpi < 1 || f.dpi > pdfium.MaxDPI):
		return fmt.Errorf("--dpi must be from 1 to %d, got %d", pdfium.MaxDPI, f.dpi)
	case f.timeout <= 0:
		return fmt.Errorf("--page-timeout must be positive, got %v", f.timeout)
	}
	// An unset variable in a script should not lose the documents in silence.
	for _, name := range []string{"password-file", "text", "hocr", "pdf"} {
		if flag := command.Flags().Lookup(name); flag != nil && flag.Changed && flag.Value.String() == "" {
			return fmt.Errorf("--%s cannot be empty", name)
		}
	}
	return nil
}

func (f *pdfFlags) options() (options pdfium.Options, err error) {
	options = pdfium.Options{DPI: f.dpi, Timeout: f.timeout}
	if f.passwordFile != "" {
		if options.Password, err = readPassword(f.passwordFile); err != nil {
			err = fmt.Errorf("--password-file: %w", err)
		}
	}
	return options, err
}

func readPassword(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	lines, err := textfile.ReadLines(file)
	if err != nil {
		return "", err
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
	if len(lines) != 1 {
		return "", fmt.Errorf("want one line with the password, but %s has %d", path, len(lines))
	}
	return lines[0], nil
}
