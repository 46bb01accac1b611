"""The one error that a benchmark reports without a traceback."""


class BenchError(Exception):
    """Something is missing, or a job gave the wrong answer."""
