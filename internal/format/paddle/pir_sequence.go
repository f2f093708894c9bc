package paddle

func init() {
	registerPIR(pirTable{
		"rnn":  {in: "Input PreState WeightList SequenceLength -", out: "Out DropoutState State"},
		"lstm": {in: "Input H0 C0 Weight Bias", out: "Hidden Cell"},
		"gru":  {in: "Input H0 Weight Bias", out: "BatchGate BatchResetHiddenPrev BatchHidden Hidden"},

		"crf_decoding":   {in: "Emission Transition Label Length", out: "ViterbiPath"},
		"viterbi_decode": {in: "Input Transition Length", out: "Scores Path"},

		"sequence_pool": {},
		"sequence_mask": {in: "X @maxlen", out: "Y"},
	})
}
