package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/tholepin/thole/hub"
	"github.com/tholepin/thole/internal/base/atomicfile"
)

func pullCommand() *cobra.Command {
	var folder string
	command := &cobra.Command{
		Use:     "pull hf:OWNER/NAME[/PATH][@REVISION] [-o DIR]",
		Short:   "Download or update a model, for use offline, and print its folder",
		Example: "  thole pull hf:PaddlePaddle/PP-OCRv6_small_det_onnx\n  thole pull hf:Xenova/all-MiniLM-L6-v2/onnx/model.onnx -o models/minilm",
		Args:    oneModel,
		RunE: work(func(command *cobra.Command, args []string) error {
			dir, err := refresh(command, args[0])
			if err == nil && folder != "" {
				dir, err = folder, export(dir, folder)
			}
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(command.OutOrStdout(), escape(dir))
			return err
		}),
	}
	command.Flags().StringVarP(&folder, "output", "o", "", "also copy the model's files into `DIR`")
	return command
}

// refresh updates a model. If the hub cannot be reached, it says so and makes do with a cached copy.
func refresh(command *cobra.Command, name string) (string, error) {
	dir, err := download(command, name, hub.Options{Refresh: true})
	if errors.Is(err, hub.ErrOffline) {
		if cached, missing := download(command, name, hub.Options{Offline: true, Refresh: true}); missing == nil {
			command.PrintErrf("thole: %s; the cached copy stays, and may not be the newest\n", escape(err.Error()))
			return cached, nil
		}
	}
	return dir, err
}

// download is hub.Pull with a progress bar on a terminal.
func download(command *cobra.Command, name string, options hub.Options) (string, error) {
	return downloadWithin(command.Context(), command, name, options)
}

func downloadWithin(ctx context.Context, command *cobra.Command, name string, options hub.Options) (string, error) {
	// A line that wraps cannot be drawn over, so the name has one of its own.
	announce := sync.OnceFunc(func() { command.PrintErrln("Downloading", escape(name)) })
	bar := newBar(command, progressbar.OptionShowBytes(true), progressbar.OptionShowCount())
	if report := options.Progress; bar.terminal != nil {
		options.Progress = func(p hub.Progress) {
			if report != nil {
				report(p)
			}
			announce()
			bar.show(p.Done, p.Total)
		}
	}
	dir, err := hub.Pull(ctx, name, options)
	bar.erase()
	if errors.Is(err, hub.ErrName) {
		err = usageError{err}
	}
	return dir, err
}

// export copies a model's files into a folder. It copies nothing if that would replace a file.
func export(model, folder string) error {
	var lacking []string
	err := fs.WalkDir(os.DirFS(model), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		target := filepath.Join(folder, name)
		if _, err := os.Lstat(target); errors.Is(err, fs.ErrNotExist) {
			lacking = append(lacking, name)
			return nil
		}
		same, err := sameContent(filepath.Join(model, name), target)
		if err == nil && !same {
			err = fmt.Errorf("%s exists and is not the model's file: remove it, or choose another folder", target)
		}
		return err
	})
	for i := 0; err == nil && i < len(lacking); i++ {
		err = copyFile(filepath.Join(model, lacking[i]), filepath.Join(folder, lacking[i]))
	}
	return err
}

func sameContent(path, other string) (bool, error) {
	if info, err := os.Stat(other); err != nil || !info.Mode().IsRegular() {
		return false, err
	}
	var sums [2][]byte
	for i, name := range []string{path, other} {
		h := sha256.New()
		if err := copyTo(h, name); err != nil {
			return false, err
		}
		sums[i] = h.Sum(nil)
	}
	return bytes.Equal(sums[0], sums[1]), nil
}

func copyFile(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	return atomicfile.Write(to, func(w io.Writer) error { return copyTo(w, from) })
}

func copyTo(w io.Writer, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(w, file)
	return err
}
