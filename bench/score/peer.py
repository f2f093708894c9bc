"""Scores a table with pandas and ONNX Runtime, and prints the seconds that it took after its imports.

Its arguments are the model, the table, the output, and the rows in a chunk or 0 to read the table whole.
Its records are flat, which is the form that pandas writes fastest.
"""

import os
import sys
import time
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd

from bench.score import FEATURES


def main(model: str, table: str, output: str, chunk_rows: str) -> None:
    started = time.perf_counter()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = onnxruntime.InferenceSession(model, options)
    columns = [f"f{i}" for i in range(FEATURES)]
    types = {"id": str} | dict.fromkeys(columns, np.float32)
    read = pd.read_csv(table, dtype=types, na_filter=False, chunksize=int(chunk_rows) or None)
    with Path(output).open("w") as file:
        for chunk in read if int(chunk_rows) else [read]:
            (scores,) = session.run(None, {"x": chunk[columns].to_numpy()})
            records = pd.DataFrame(scores, index=chunk.index).add_prefix("y")
            records.insert(0, "id", chunk["id"])
            records.to_json(file, orient="records", lines=True)
    print(time.perf_counter() - started)


if __name__ == "__main__":
    main(*sys.argv[1:])
