package paddle

func init() {
	registerPIR(pirTable{"inverse": {in: "Input", out: "Output"}})
}
