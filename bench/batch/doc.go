// Package batch holds the benchmarks of the image commands on many files. They build the command
// and run it as a user would, on Linux, and take a few minutes:
//
//	go test ./bench/batch -bench . -benchtime 1x
//
// -short divides the numbers of files by 50, to check that they work.
package batch
