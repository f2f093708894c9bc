"""Times `thole serve`: beside PaddleX's server and `thole ocr`, and under more load than it can take."""
