"""Exports networks as Paddle's users do, with Paddle's answers, for internal/e2e/zoo to test.

    python -m scripts.zoo build/zoo [-k REGEX]    # Paddle 3 writes PIR, and Paddle 2 the legacy format
    THOLE_ZOO=$PWD/build/zoo go test ./internal/e2e/zoo

Each export is a folder NAME/FORMAT. Beside the model it has a folder for each request, such as `batch3`, with
`inputs/NAME.npy` and `outputs/INDEX.npy`. To add a network, add a line to `catalogue.NETWORKS`.
"""
