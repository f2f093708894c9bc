package paddle

func init() {
	registerPIR(pirTable{
		"conv2d depthwise_conv2d":                     {in: "Input Filter", out: "Output"},
		"conv2d_transpose depthwise_conv2d_transpose": {in: "Input Filter @output_size", out: "Output"},

		"bmm":                 {in: "X Y"},
		"matmul":              {legacy: "matmul_v2", in: "X Y", rename: "transpose_x=trans_x transpose_y=trans_y"},
		"legacy_matmul":       {legacy: "matmul", in: "X Y", rename: "transpose_x=transpose_X transpose_y=transpose_Y"},
		"matmul_with_flatten": {legacy: "mul", in: "X Y"},
	})
}
