"""Stands in for pip, so that `python -m pip` works."""
