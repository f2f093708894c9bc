package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tholepin/thole"
)

const limitNames = "memory, graph-bytes, operators, nesting, rank or loop-trips"

// limitFlag is --limit, which sets one of the limits each time that it is given.
type limitFlag struct{ limits thole.Limits }

func (f *limitFlag) register(flags *pflag.FlagSet) {
	flags.Var(f, "limit", "set a limit on the model, as `NAME=N`, such as memory=2GiB; NAME is "+limitNames)
}

func (f *limitFlag) option() thole.Option { return thole.WithLimits(f.limits) }

func (*limitFlag) String() string { return "" }

func (*limitFlag) Type() string { return "limit" }

func (f *limitFlag) Set(text string) error {
	name, amount, _ := strings.Cut(text, "=")
	n, err := parseAmount(amount)
	count := int(min(n, math.MaxInt))
	switch name {
	case "memory":
		f.limits.Memory = n
	case "graph-bytes":
		f.limits.GraphBytes = n
	case "operators":
		f.limits.Operators = count
	case "nesting":
		f.limits.Nesting = count
	case "rank":
		f.limits.Rank = count
	case "loop-trips":
		f.limits.LoopTrips = count
	default:
		return fmt.Errorf("%q is not %s", name, limitNames)
	}
	return err
}

var units = map[string]int64{
	"": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
}

func parseAmount(text string) (int64, error) {
	suffix := strings.TrimLeft(text, "0123456789")
	n, err := strconv.ParseInt(strings.TrimSuffix(text, suffix), 10, 64)
	unit := units[strings.ToLower(suffix)]
	if err != nil || unit == 0 || n > math.MaxInt64/unit {
		return 0, errors.New("want a whole number, which may end in a unit such as MB, MiB or GiB")
	}
	return n * unit, nil
}
