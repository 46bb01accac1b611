"""Keeps `fork` as the way that `multiprocessing` starts a worker, as it was before Python 3.14.

Any other method runs the script again in each worker: notebook code has no `__main__` guard to
stop that, and a session's variables are in no script.
"""

from typing import Any


def install(context: Any) -> None:
    # Not `set_start_method`, which the code could then no longer call.
    context._default_context._default_context = context._concrete_contexts["fork"]
