"""The Python package, against the real binary."""
