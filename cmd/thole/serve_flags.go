//go:build !nopdf

package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tholepin/thole/internal/base/textfile"
	"github.com/tholepin/thole/serve"
)

type serveFlags struct {
	// models has each MODEL by its NAME.
	models            map[string]string
	listen, tokenFile string
	withOCR           bool
	ocr               ocrFlags
	// ofOCR lists the flags that mean nothing without --ocr.
	ofOCR  []string
	limits serve.Limits
	drain  time.Duration
}

func serveCommand() *cobra.Command {
	var f serveFlags
	command := &cobra.Command{
		Use:   "serve [NAME=MODEL...]",
		Short: "Answer requests over HTTP",
		Long: `Serve answers the Open Inference Protocol v2 for each MODEL, at /v2/models/NAME. With --ocr it reads
pictures and PDFs too: /ocr is PaddleX's route, and /v1/ocr takes a file's bytes and gives the records of
thole ocr. Metrics are at /metrics, and the log is JSON on standard error. SIGTERM ends it once the
requests in progress are answered.`,
		Example: "  thole serve digits=examples/digits/model\n  thole serve --ocr --listen :8080 --token-file token.txt",
		PreRunE: f.check,
		RunE:    work(f.run),
	}
	flags := command.Flags()
	f.ocr.registerReading(flags)
	f.ocr.images.pdf.register(command)
	flags.IntVar(&f.limits.Pixels, "max-pixels", 1<<26, "refuse a page of more than `N` pixels")
	flags.IntVar(&f.limits.Pages, "max-pages", 100, "refuse a file of more than `N` pages")
	flags.VisitAll(func(flag *pflag.Flag) { f.ofOCR = append(f.ofOCR, flag.Name) })

	f.ocr.loader.register(flags)
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8080", "listen at `HOST:PORT`; with no host, on every interface")
	flags.BoolVar(&f.withOCR, "ocr", false, "read pictures and PDFs, with the models that the flags of thole ocr choose")
	flags.StringVar(&f.tokenFile, "token-file", "", "require the bearer token in `FILE`, except of health probes")
	flags.Var((*bytesFlag)(&f.limits.Body), "max-body", "refuse a body of more than `SIZE`, as sent or decompressed (default: 64MiB)")
	flags.Var((*bytesFlag)(&f.limits.Memory), "max-memory", "let all requests hold `SIZE` together (default: 2GiB, or half of what there is)")
	flags.IntVar(&f.limits.Waiting, "max-waiting", 64, "answer 503 once `N` requests of like size wait for a model")
	flags.DurationVar(&f.limits.QueueTimeout, "queue-timeout", 30*time.Second, "answer 503 to a request whose work has not begun after `TIME`")
	flags.DurationVar(&f.limits.Stall, "stall-timeout", 10*time.Second, "drop a client that sends or reads nothing for `TIME`")
	flags.DurationVar(&f.drain, "drain-timeout", time.Minute, "after SIGTERM, give the requests in progress `TIME` to finish")
	return command
}

func (f *serveFlags) check(command *cobra.Command, args []string) error {
	f.models = map[string]string{}
	for _, arg := range args {
		name, model, _ := strings.Cut(arg, "=")
		if name == "" || model == "" {
			return fmt.Errorf("want NAME=MODEL, as in digits=examples/digits/model, got %q", arg)
		} else if f.models[name] != "" {
			return fmt.Errorf("the name %q is given twice", name)
		}
		f.models[name] = model
	}
	for _, name := range f.ofOCR {
		if !f.withOCR && command.Flags().Changed(name) {
			return fmt.Errorf("--%s needs --ocr", name)
		}
	}
	// An unset variable in a script should not open the server to all.
	switch _, port, err := net.SplitHostPort(f.listen); {
	case err != nil || port == "":
		return fmt.Errorf("--listen wants HOST:PORT, as in 127.0.0.1:8080 or :8080, got %q", f.listen)
	case f.tokenFile == "" && command.Flags().Changed("token-file"):
		return errors.New("--token-file cannot be empty")
	case len(args) == 0 && !f.withOCR:
		return errors.New("want a NAME=MODEL, or --ocr")
	case min(f.limits.Pixels, f.limits.Pages, f.limits.Waiting) < 1:
		return errors.New("--max-pixels, --max-pages and --max-waiting must be at least 1")
	case min(f.limits.QueueTimeout, f.limits.Stall, f.drain) <= 0:
		return errors.New("--queue-timeout, --stall-timeout and --drain-timeout must be positive")
	}
	return f.ocr.images.pdf.check(command)
}

// bytesFlag is a size above 0.
type bytesFlag int64

func (*bytesFlag) String() string { return "" }

func (*bytesFlag) Type() string { return "size" }

func (f *bytesFlag) Set(text string) error {
	n, err := parseAmount(text)
	if *f = bytesFlag(n); err == nil && n == 0 {
		return errors.New("want a size above 0")
	}
	return err
}

func readToken(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := textfile.ReadAll(file)
	if err != nil {
		return "", err
	}
	switch words := strings.Fields(string(text)); len(words) {
	case 0:
		return "", fmt.Errorf("%s is empty", path)
	case 1:
		return words[0], nil
	default:
		return "", fmt.Errorf("want one token with no spaces, but %s has %d words", path, len(words))
	}
}
