// Package modeltest checks real pretrained models against Paddle. It holds only tests.
//
// The tests make their inputs from photos and formulas. scripts/models/answers.py has them write
// those inputs out, runs Paddle on them, and keeps a sample of each output in testdata.
package modeltest
