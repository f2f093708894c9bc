package paddle

func init() {
	registerPIR(pirTable{
		"addmm baddbmm": {in: "Input X Y", rename: "alpha=Alpha beta=Beta"},
		"mv":            {in: "X Vec"},
		"bilinear":      {legacy: "bilinear_tensor_product", in: "X Y Weight Bias"},
		"swiglu dist":   {in: "X Y"},
		"trace":         {in: "Input"},

		"conv3d conv3d_transpose": {in: "Input Filter", out: "Output"},
		"pool3d":                  {rename: "kernel_size=ksize"},
	})
}
