package paddle

func init() {
	registerPIR(pirTable{
		"argmax":               {legacy: "arg_max", in: "X @axis"},
		"argmin":               {legacy: "arg_min", in: "X @axis"},
		"conj softmax":         {},
		"flatten":              {legacy: "flatten_contiguous_range", out: "Out XShape"},
		"full_batch_size_like": {legacy: "fill_constant_batch_size_like", in: "Input"},

		"flatten_grad": {legacy: "flatten_contiguous_range_grad", in: "X Out@GRAD", out: "X@GRAD"},
		"softmax_grad": {in: "Out Out@GRAD", out: "X@GRAD"},
	})
}
