// Command ocrworker is Thole's side of the comparisons of OCR, whose protocol bench/peers/ocr.py
// describes. It is apart from the other worker so that the image libraries do not add to that one's memory.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/ocr"
)

type job struct {
	Model, Option, Precision string
	Settings                 map[string]float64
}

type line struct {
	Text  string    `json:"text"`
	Score float32   `json:"score"`
	Box   [4][2]int `json:"box"`
}

func main() {
	if err := serve(os.Args[1:], json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(args []string, commands *json.Decoder, replies *json.Encoder) error {
	var j job
	if len(args) != 1 || json.Unmarshal([]byte(args[0]), &j) != nil {
		return errors.New("the only argument is a job, as JSON")
	}
	ctx := context.Background()
	config := ocr.Config{
		Det: ocr.Source{Path: filepath.Join(j.Model, "det")}, Rec: ocr.Source{Path: filepath.Join(j.Model, "rec")},
		MaxSide: int(j.Settings["max-side"]), Threshold: j.Settings["threshold"], MinScore: j.Settings["min-score"],
		BoxThreshold: j.Settings["box-threshold"], UnclipRatio: j.Settings["unclip-ratio"],
		Options: []thole.Option{thole.WithPrecision(j.Precision)},
	}
	if config.MaxSide > 0 { // A job at a fixed size is one of like for like with PaddleOCR's pipeline.
		config.Rotate, config.Order = "0", "rows"
	}
	reader, err := ocr.New(ctx, config)
	if err != nil {
		return err
	}
	defer reader.Close()
	var pages [][]line
	for err == nil {
		var command struct{ Read []string }
		if err = errors.Join(replies.Encode(map[string]any{"pages": pages}), commands.Decode(&command)); err == nil {
			pages, err = readAll(ctx, reader, command.Read, j.Option == "stream")
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func readAll(ctx context.Context, reader *ocr.Reader, paths []string, stream bool) (pages [][]line, _ error) {
	read := func(ctx context.Context, path string) ([]line, error) { return readFile(ctx, reader, path) }
	results := thole.Stream(ctx, slices.Values(paths), read)
	if !stream {
		results = func(yield func([]line, error) bool) {
			for _, path := range paths {
				if !yield(read(ctx, path)) {
					return
				}
			}
		}
	}
	for lines, err := range results {
		if err != nil {
			return nil, err
		}
		pages = append(pages, lines)
	}
	return pages, nil
}

func readFile(ctx context.Context, reader *ocr.Reader, path string) ([]line, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pages, err := reader.ReadBytes(ctx, data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	lines := make([]line, len(pages[0].Lines))
	for i, found := range pages[0].Lines {
		lines[i] = line{Text: found.Text, Score: found.Score}
		for j, corner := range found.Box {
			lines[i].Box[j] = [2]int{corner.X, corner.Y}
		}
	}
	return lines, nil
}
