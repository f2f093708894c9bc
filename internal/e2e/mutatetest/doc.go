// Package mutatetest changes the fixtures at random, into programs that are valid and ones that are
// not, and checks that each gives an error or a value: never a panic, a hang or a stray access.
//
// The tests are seeded. For a longer search, give others:
//
//	go test ./internal/e2e/mutatetest -rapid.seed 7 -rapid.checks 2000
package mutatetest
