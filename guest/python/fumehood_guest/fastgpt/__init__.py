"""FastGPT's code node: the names that its code expects, and how its `main` is called."""

import json
import math
import sys
import time
from types import CoroutineType, FunctionType, ModuleType
from typing import Any

from . import functions

# Not "__main__": under FastGPT, a block that tests for that name does not run.
_MODULE = "code_node"
_CO_VARIABLE_ARGUMENTS = 0x04 | 0x08

_NAMES: dict[str, object] = {
    "__name__": _MODULE,
    "json": json,
    "math": math,
    "time": time,
    "task_tmpdir": "/tmp",
    "print": functions.log,
    "SystemHelper": functions.SYSTEM_HELPER,
    "system_helper": functions.SYSTEM_HELPER,
    "http_request": functions.http_request,
    "count_token": functions.count_token,
    "str_to_base64": functions.str_to_base64,
    "create_hmac": functions.create_hmac,
    "delay": functions.delay,
}


def furnish(module: ModuleType, text: str) -> dict[str, Any]:
    """Makes each variable a global, unless its name is taken, and returns them all."""
    variables: dict[str, Any] = json.loads(text)
    namespace = vars(module)
    namespace.update(variables | namespace | _NAMES, variables=variables)
    sys.modules[_MODULE] = module
    return variables


def call_main(module: ModuleType, variables: dict[str, Any]) -> object:
    main = vars(module).get("main")
    if not callable(main):
        raise RuntimeError("No 'main' function defined")
    parameters = _parameters(main)
    if len(parameters) == 1:
        returned = main(variables.get(next(iter(parameters)), variables))
    else:
        for name, has_default in parameters.items():
            if not has_default and name not in variables:
                raise TypeError(f"Missing required argument: {name!r}")
        returned = main(**{name: variables[name] for name in parameters if name in variables})
    if isinstance(returned, CoroutineType):
        import asyncio

        return asyncio.run(returned)
    return returned


def _parameters(function: Any) -> dict[str, bool]:
    """Each name, and whether it has a default."""
    if isinstance(function, FunctionType) and not vars(function):
        code = function.__code__
        # Importing `inspect` takes longer than the rest of a run.
        if not code.co_kwonlyargcount and not code.co_flags & _CO_VARIABLE_ARGUMENTS:
            names = code.co_varnames[: code.co_argcount]
            required = len(names) - len(function.__defaults__ or ())
            return {name: position >= required for position, name in enumerate(names)}
    import inspect

    parameters = inspect.signature(function).parameters
    return {name: each.default is not each.empty for name, each in parameters.items()}


def encode(value: object, max_bytes: int) -> tuple[str | None, bool]:
    """The JSON text, and whether it was left out for its size. A part would mislead."""
    options: dict[str, Any] = {"default": str, "ensure_ascii": False, "separators": (",", ":")}
    try:
        text = json.dumps(value, allow_nan=False, **options)
    except ValueError:
        finite = json.loads(json.dumps(value, **options), parse_constant=lambda _: None)
        text = json.dumps(finite, **options)
    # What UTF-8 cannot hold is a lone surrogate, whose escape is also JSON's.
    encoded = text.encode(errors="backslashreplace")
    return (None, True) if len(encoded) > max_bytes else (encoded.decode(), False)
