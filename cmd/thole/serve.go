//go:build !nopdf

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/net/netutil"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/internal/base/limit"
	"github.com/tholepin/thole/internal/base/workers"
	"github.com/tholepin/thole/ocr"
	"github.com/tholepin/thole/pdf"
	"github.com/tholepin/thole/serve"
)

// mostConnections bounds the memory of those that are idle, which no request is charged for. More wait to be accepted.
const mostConnections = 10_000

func (f *serveFlags) run(command *cobra.Command, _ []string) error {
	config := serve.Config{Limits: f.limits, Log: slog.New(slog.NewJSONHandler(command.ErrOrStderr(), nil))}
	if f.tokenFile != "" {
		var err error
		if config.Token, err = readToken(f.tokenFile); err != nil {
			return fmt.Errorf("--token-file: %w", err)
		}
	}
	defer func() {
		for _, model := range config.Models {
			_ = model.Close()
		}
		if config.OCR != nil {
			_ = config.OCR.Close()
		}
	}()
	if err := f.load(command, &config); err != nil {
		return err
	}
	handler, err := serve.New(config)
	if err != nil {
		return usageError{err}
	}
	listener, err := new(net.ListenConfig).Listen(command.Context(), "tcp", f.listen)
	if err != nil {
		return err
	}
	defer workers.KeepResponsive()()
	address := listener.Addr().(*net.TCPAddr)
	config.Log.Info("listening", "address", address.String(), "models", slices.Sorted(maps.Keys(config.Models)), "ocr", f.withOCR)
	if !address.IP.IsLoopback() && config.Token == "" {
		config.Log.Warn("other machines can reach the server, and it needs no token: see --token-file")
	}
	return f.serve(command.Context(), listener, handler, config.Log)
}

// runMemory is the default limit on a run. Every core may be in one that a client has made as large as it can, and
// together they must leave half of the machine to --max-memory.
func runMemory(machine int64, cores int) int64 {
	const least, most = 256 << 20, 2 << 30
	return min(max(machine/2/int64(cores), least), most)
}

// load gives a config its models and its reader.
func (f *serveFlags) load(command *cobra.Command, config *serve.Config) error {
	loader := f.ocr.loader
	if _, err := loader.apply(); err != nil { // It settles the number of cores.
		return err
	}
	loader.limits.limits.Memory = cmp.Or(loader.limits.limits.Memory, runMemory(limit.Machine(), runtime.GOMAXPROCS(0)))
	config.Models = map[string]*thole.Model{}
	for _, name := range slices.Sorted(maps.Keys(f.models)) {
		model, err := loader.load(command, f.models[name])
		if err != nil {
			return fmt.Errorf("the model %s: %w", name, err)
		}
		config.Models[name] = model
	}
	if !f.withOCR {
		return nil
	}
	options, err := f.ocr.images.pdf.options()
	if err != nil {
		return err
	}
	config.PDF = pdf.Options{Password: options.Password, DPI: options.DPI, Timeout: options.Timeout}
	c, err := f.ocr.resolve(command)
	if err != nil {
		return err
	}
	if config.OCR, err = ocr.New(command.Context(), c); errors.Is(err, ocr.ErrConfig) {
		return usageError{err}
	}
	return err
}

// serve answers until ctx ends, and then drains. It listens on meanwhile, so that probes see it live and not ready.
func (f *serveFlags) serve(ctx context.Context, listener net.Listener, handler *serve.Handler, log *slog.Logger) error {
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: f.limits.Stall, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 32 << 10,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelError),
	}
	defer server.Close()
	drainTime.Store(int64(f.drain))
	stopped := make(chan error, 1)
	go func() { stopped <- server.Serve(netutil.LimitListener(listener, mostConnections)) }()
	select {
	case err := <-stopped:
		return err
	case <-ctx.Done():
	}
	log.Info("draining")
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), f.drain)
	defer cancel()
	if handler.Drain(draining) != nil {
		return fmt.Errorf("requests were still in progress after the --drain-timeout of %v, and are cut off", f.drain)
	}
	// What is left is refusals and probes.
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = server.Shutdown(closing)
	log.Info("stopped")
	return nil
}
