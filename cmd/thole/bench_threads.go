package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// threadsFlag is the --threads of bench: a number, or a list of them.
type threadsFlag []int

func (f *threadsFlag) Type() string   { return "N" }
func (f *threadsFlag) String() string { return "" }

func (f *threadsFlag) Set(text string) error {
	*f = nil
	for field := range strings.SplitSeq(text, ",") {
		n, err := strconv.ParseInt(strings.TrimSpace(field), 0, 0)
		if err != nil {
			return fmt.Errorf("%q is not a whole number; want N, or a list such as 1,2,4", field)
		}
		*f = append(*f, int(n))
	}
	return nil
}

// within returns the different numbers of threads that the flag comes to on so many cores.
func (f *threadsFlag) within(cores int) (counts []int) {
	for _, n := range *f {
		if n = min(cmp.Or(n, cores), cores); !slices.Contains(counts, n) {
			counts = append(counts, n)
		}
	}
	if counts == nil {
		return []int{cores}
	}
	return counts
}

// doublings returns 1, 2, 4 and so on, and last of all cores.
func doublings(cores int) (counts []int) {
	for n := 1; n < cores; n *= 2 {
		counts = append(counts, n)
	}
	return append(counts, cores)
}
