"""Benchmarks and evaluations. They need the binary and bubblewrap, and install their Jupyter."""
