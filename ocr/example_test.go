package ocr_test

import (
	"context"
	"fmt"
	"image"
	"image/png"
	"log"
	"os"

	"github.com/tholepin/thole/ocr"
)

// The models here are toys that know only digits. With an empty Config, New downloads PP-OCRv6.
func Example() {
	ctx := context.Background()
	reader, err := ocr.New(ctx, ocr.Config{Det: ocr.Source{Path: "testdata/det"}, Rec: ocr.Source{Path: "testdata/rec"}})
	if err != nil {
		log.Fatal(err)
	}
	defer reader.Close()

	lines, err := reader.Read(ctx, load("testdata/numbers.png"))
	if err != nil {
		log.Fatal(err)
	}
	for _, line := range lines {
		fmt.Println(line.Text)
	}
	// Output:
	// 2718
	// 31415
	// 1234567890
}

// The models can come from any file system, such as an embed.FS.
func ExampleReader_ReadBytes() {
	ctx, models := context.Background(), os.DirFS("testdata")
	reader, err := ocr.New(ctx, ocr.Config{Det: ocr.Source{FS: models, Path: "det"}, Rec: ocr.Source{FS: models, Path: "rec"}})
	if err != nil {
		log.Fatal(err)
	}
	defer reader.Close()

	file, err := os.ReadFile("testdata/pages.tiff")
	if err != nil {
		log.Fatal(err)
	}
	pages, err := reader.ReadBytes(ctx, file)
	if err != nil {
		log.Fatal(err)
	}
	for i, page := range pages {
		fmt.Printf("page %d is %dx%d, and ends with %s\n", i, page.Width, page.Height, page.Lines[len(page.Lines)-1].Text)
	}
	// Output:
	// page 0 is 128x64, and ends with 2718
	// page 1 is 320x128, and ends with 1234567890
}

// A field at a known place on a form needs no detector.
func ExampleConfig_noDetect() {
	ctx := context.Background()
	reader, err := ocr.New(ctx, ocr.Config{Rec: ocr.Source{Path: "testdata/rec"}, NoDetect: true})
	if err != nil {
		log.Fatal(err)
	}
	defer reader.Close()

	form := load("testdata/numbers.png").(*image.Gray)
	lines, err := reader.Read(ctx, form.SubImage(image.Rect(175, 15, 268, 45)))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(lines[0].Text, lines[0].Box)
	// Output: 31415 [(175,15) (268,15) (268,45) (175,45)]
}

func load(path string) image.Image {
	file, err := os.Open(path)
	if err != nil {
		log.Fatal(err)
	}
	defer file.Close()
	picture, err := png.Decode(file)
	if err != nil {
		log.Fatal(err)
	}
	return picture
}
