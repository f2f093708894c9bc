package paddle

func init() {
	registerPIR(pirTable{
		"gather":                 {in: "X Index @axis"},
		"gather_nd index_sample": {in: "X Index"},
		"index_select":           {in: "X Index", rename: "axis=dim"},
		"take_along_axis":        {in: "Input Index", out: "Result", rename: "axis=Axis"},
		"masked_select":          {in: "X Mask", out: "Y"},
		"masked_fill":            {legacy: "where", in: "Y Condition X"},

		"repeat_interleave":                   {rename: "repeats=Repeats axis=dim"},
		"repeat_interleave_with_tensor_index": {legacy: "repeat_interleave", in: "X RepeatsTensor", rename: "axis=dim"},

		"scatter":        {in: "X Ids Updates"},
		"scatter_nd_add": {in: "X Index Updates"},
		"index_add":      {in: "X Index AddValue"},
		"index_put":      {in: "x indices value", out: "out"},
		"put_along_axis": {in: "Input Index Value", out: "Result", rename: "axis=Axis reduce=Reduce include_self=Include_self"},

		"searchsorted": {in: "SortedSequence Values"},
		"unpool":       {in: "X Indices @output_size", rename: "padding=paddings"},

		"nonzero": {legacy: "where_index", in: "Condition"},
		"one_hot": {legacy: "one_hot_v2", in: "X @depth"},
		"topk":    {legacy: "top_k_v2", in: "X @k", out: "Out Indices"},
		"argsort": {out: "Out Indices"},
		"unique":  {out: "Out Indices Index Counts"},
	})
}
