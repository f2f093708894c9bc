package lite

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tholepin/thole/internal/format/paddle"
)

// kernelAttr names the kernel that the optimiser chose, as operator/alias/target/precision/layout.
const kernelAttr = "__@kernel_type_attr@__"

func kernelOf(op paddle.Op) (alias, target string) {
	kernel, _ := op.Attrs[kernelAttr].(string)
	if parts := strings.SplitN(kernel, "/", 4); len(parts) == 4 {
		return parts[1], parts[2]
	}
	return "", ""
}

// plainTargets keep Paddle's operators and weights as they are: none, the host, x86, ARM, OpenCL and any.
var plainTargets = []string{"", "0", "1", "2", "4", "5", "6"}

var accelerators = map[string]string{
	"3": "CUDA", "7": "an FPGA", "8": "Huawei's Kirin NPU", "9": "Kunlunxin's XPU", "10": "Bitmain's TPU",
	"11": "Cambricon's MLU", "12": "Rockchip's NPU", "13": "MediaTek's APU", "14": "Huawei's Ascend NPU",
	"15": "Imagination's NNA", "16": "Intel's FPGA", "17": "Metal", "18": "NNAdapter",
}

func checkTargets(desc programDesc) error {
	for _, ops := range desc.blocks {
		for _, op := range ops {
			if _, target := kernelOf(op); !slices.Contains(plainTargets, target) {
				return fmt.Errorf("the .nb file was made for %.40s, which is not supported: supply the Paddle model "+
					"that it was made from, or convert that with paddle_lite_opt --valid_targets=arm",
					cmp.Or(accelerators[target], "target "+target))
			}
		}
	}
	return nil
}
