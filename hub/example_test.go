package hub_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/hub"
)

func ExamplePull() {
	dir, err := hub.Pull(context.Background(), "hf:PaddlePaddle/PP-OCRv5_mobile_det", hub.Options{
		Progress: func(p hub.Progress) { log.Printf("%s: %d of %d bytes", p.File, p.Done, p.Total) },
	})
	if err != nil {
		log.Fatal(err)
	}
	model, err := thole.Load(dir)
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()
	fmt.Println(model.Inputs())
}

func ExampleIsName() {
	fmt.Println(hub.IsName("hf:PaddlePaddle/PP-OCRv5_mobile_det"), hub.IsName("models/det"))
	// Output: true false
}
