"""Checks the ONNX reader through the thole command."""
