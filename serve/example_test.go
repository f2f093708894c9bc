package serve_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/tholepin/thole"
	"github.com/tholepin/thole/serve"
)

func Example() {
	model, err := thole.Load("../examples/digits/model")
	if err != nil {
		log.Fatal(err)
	}
	handler, err := serve.New(serve.Config{Models: map[string]*thole.Model{"digits": model}})
	if err != nil {
		log.Fatal(err)
	}
	defer model.Close()

	// A program would give the handler to an http.Server.
	answer := httptest.NewRecorder()
	handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/v2/models/digits/ready", nil))
	fmt.Print(answer.Body)
	// Output: {"name":"digits","ready":true}
}
