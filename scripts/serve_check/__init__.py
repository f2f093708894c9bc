"""Drives `thole serve` with its protocols' real clients."""
