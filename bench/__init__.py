"""Benchmarks and evaluations. They need only the standard library, bubblewrap and the binary."""
