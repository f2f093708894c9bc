"""The yardstick for OCR: rendered pages with known text, and PaddleOCR's pipeline on Paddle or ONNX Runtime."""
