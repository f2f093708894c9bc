"""Paddle Lite's .nb files: the tests' tiny ones, and a check on real models."""
