package paddle

func init() {
	const (
		layout       = "data_format=data_layout"
		resizeInputs = "X OutSize SizeTensor Scale"
	)
	registerPIR(pirTable{
		"batch_norm sync_batch_norm": {in: "X Mean Variance Scale Bias", out: "Y", rename: layout},
		"affine_channel":             {in: "X Scale Bias"},
		"layer_norm instance_norm":   {in: "X Scale Bias", out: "Y"},
		"group_norm":                 {in: "X Scale Bias", out: "Y", rename: layout},
		"lrn":                        {},

		"pool2d":                {in: "X @ksize"},
		"max_pool2d_with_index": {out: "Out Mask", rename: "kernel_size=ksize"},

		"nearest_interp":   {legacy: "nearest_interp_v2", in: resizeInputs, rename: layout},
		"linear_interp":    {legacy: "linear_interp_v2", in: resizeInputs, rename: layout},
		"bilinear_interp":  {legacy: "bilinear_interp_v2", in: resizeInputs, rename: layout},
		"trilinear_interp": {legacy: "trilinear_interp_v2", in: resizeInputs, rename: layout},
		"bicubic_interp":   {legacy: "bicubic_interp_v2", in: resizeInputs, rename: layout},

		"grid_sample":     {legacy: "grid_sampler", in: "X Grid", out: "Output"},
		"affine_grid":     {in: "Theta @output_shape", out: "Output"},
		"unfold":          {out: "Y"},
		"deformable_conv": {in: "Input Offset Filter Mask", out: "Output"},

		"embedding": {legacy: "lookup_table_v2", in: "Ids W"},
	})
}
