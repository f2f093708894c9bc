"""Runs a Fluid model on one picture, in Paddle 2, which has its operators.

python -m scripts.vision.fluid MODEL FILE.npy   # replaces the input in FILE.npy with the first output
"""

import sys
from pathlib import Path

import numpy as np

from scripts.models.predictor import Predictor, reference_config

if __name__ == "__main__":
    predictor = Predictor(reference_config(Path(sys.argv[1])))
    np.save(sys.argv[2], predictor.run(dict.fromkeys(predictor.inputs, np.load(sys.argv[2])))[0])
