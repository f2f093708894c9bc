"""Times `thole score` against pandas with ONNX Runtime, from CSV to JSON Lines on a small MLP."""

FEATURES = 16
# The table repeats after so many rows, so that a large one is quick to write.
PERIOD = 100_000
