package paddle

func init() {
	registerPIR(pirTable{
		"fake_quantize_abs_max fake_quantize_dequantize_abs_max": {out: "Out OutScale"},
		"fake_channel_wise_quantize_dequantize_abs_max":          {out: "Out OutScale"},

		// The dropped operands, and the results after the first, are the state of training.
		"fake_quantize_moving_average_abs_max":            {in: "X InScale - -"},
		"fake_quantize_dequantize_moving_average_abs_max": {in: "X InScale - -"},
		"fake_quantize_range_abs_max":                     {in: "X InScale -"},
		"moving_average_abs_max_scale":                    {in: "X - -"},
		"quantize_linear dequantize_linear":               {in: "X Scale ZeroPoint - -", out: "Y"},

		"fake_dequantize_max_abs":              {in: "X Scale"},
		"fake_channel_wise_dequantize_max_abs": {in: "X Scales"},
	})
}
