package paddle

import "github.com/tholepin/thole/internal/graph"

func init() {
	// Paddle 3 reads the ends of a reversed slice as Python does.
	pythonEnds := graph.Attrs{"python_ends": true}

	registerPIR(pirTable{
		"transpose":  {legacy: "transpose2", rename: "perm=axis"},
		"reshape":    {legacy: "reshape2", in: "X @shape"},
		"view_shape": {legacy: "reshape2", rename: "dims=shape"},
		"squeeze":    {legacy: "squeeze2", in: "X @axes"},
		"unsqueeze":  {legacy: "unsqueeze2", in: "X @axes"},

		"legacy_reshape": {legacy: "reshape", in: "X @shape"},
		"select_input":   {in: "Mask X Second", adjust: joinChoices},

		"shape shape64": {in: "Input"},
		"numel":         {legacy: "size", in: "Input"},
		"is_empty":      {},

		"slice":                 {in: "Input @starts @ends"},
		"strided_slice":         {in: "Input @starts @ends @strides", fixed: pythonEnds},
		"crop":                  {legacy: "crop_tensor", in: "X @shape @offsets"},
		"set_value":             {in: "Input @starts @ends @steps", fixed: pythonEnds},
		"set_value_with_tensor": {legacy: "set_value", in: "Input ValueTensor @starts @ends @steps", fixed: pythonEnds},

		"concat":         {in: "X @axis"},
		"stack unstack":  {out: "Y"},
		"split":          {in: "X @sections @axis"},
		"split_with_num": {legacy: "split", in: "X @axis"},
		"unbind":         {},

		"full":             {legacy: "fill_constant"},
		"full_":            {legacy: "fill_constant", in: "-"},
		"full_with_tensor": {legacy: "fill_constant", in: "@value @shape"},
		"full_like fill":   {legacy: "fill_any_like", in: "X @value"},
		"full_int_array":   {legacy: "assign_value", rename: "value=values"},
		"assign_value":     {},
		"assign_value_":    {legacy: "assign_value", in: "-"},
		"empty":            {in: "@shape"},
		"empty_like":       {legacy: "fill_zeros_like"},
		"eye":              {in: "@num_rows @num_columns"},
		"arange":           {legacy: "range", in: "Start End Step"},
		"linspace":         {in: "Start Stop Num"},

		"assign assign_array memcpy memcpy_d2h memcpy_h2d": {legacy: "assign"},

		"assign_out_": {legacy: "assign", in: "X -"},
		"share_data":  {},

		"tile":                       {in: "X @repeat_times"},
		"expand":                     {legacy: "expand_v2", in: "X @shape"},
		"expand_as":                  {legacy: "expand_as_v2", in: "X Y"},
		"meshgrid broadcast_tensors": {},

		"flip":    {},
		"reverse": {in: "X @axis"},
		"roll":    {in: "X @shifts"},
		"pad":     {in: "X @pad_value"},
		"pad3d":   {in: "X @paddings", rename: "pad_value=value"},
		"tril":    {legacy: "tril_triu", fixed: graph.Attrs{"lower": true}},
		"triu":    {legacy: "tril_triu"},

		"pixel_shuffle pixel_unshuffle shuffle_channel channel_shuffle": {},

		"diag":                {legacy: "diag_v2"},
		"diagonal diag_embed": {in: "Input"},
		"temporal_shift":      {},

		"create_array":                 {},
		"array_write_":                 {legacy: "write_to_array", in: "Array X I"},
		"array_read slice_array_dense": {legacy: "read_from_array", in: "X I"},
		"array_length":                 {legacy: "lod_array_length"},
		"array_to_tensor":              {legacy: "tensor_array_to_tensor", out: "Out OutIndex"},
		"slice_array":                  {legacy: "slice", in: "Input @starts @ends", fixed: graph.Attrs{"axes": []int64{0}}},
	})
}

// joinChoices makes one list of select_input's two choices, which PIR gives as separate operands.
func joinChoices(node *graph.Node) error {
	node.Inputs["X"] = append(node.Inputs["X"], node.Inputs["Second"]...)
	delete(node.Inputs, "Second")
	return nil
}
