"""Functions of this process that sandboxed code, or a model, may call."""

import inspect
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial, update_wrapper
from typing import Any, Generic, Literal, ParamSpec, TypeVar, get_args, get_type_hints, overload

from . import _docstrings, _json
from ._api import given
from ._errors import ToolError
from ._shapes import MISFITS, Schema, Shape, Shapes
from ._wire import ToolCall

P = ParamSpec("P")
R = TypeVar("R")
Risk = Literal["read_only", "sensitive", "side_effect", "irreversible"]


class Tool(Generic[P, R]):
    """A function with its definition. It can still be called as the function was."""

    def __init__(
        self,
        function: Callable[P, R],
        *,
        risk: Risk | None = None,
        name: str | None = None,
        description: str | None = None,
        parameters: Schema | None = None,
        timeout_seconds: float | None = None,
    ) -> None:
        if risk is not None and risk not in get_args(Risk):
            raise ValueError(f"{risk!r} is not a risk. Choose from {', '.join(get_args(Risk))}")
        declared = function.func if isinstance(function, partial) else function
        update_wrapper(self, declared, updated=())
        self.function, self.risk, self.timeout_seconds = function, risk, timeout_seconds
        self.name = name or getattr(declared, "__name__", type(declared).__name__)
        about, notes = _docstrings.split(inspect.getdoc(declared) or "")
        self.description = description or about or self.name
        hints = _hints(declared)
        signature = inspect.signature(function).parameters
        # What `partial` has fixed, such as a credential, is neither shown nor open to the code.
        fixed = function.keywords if isinstance(function, partial) else {}
        self._receivers = [key for key in signature if _is_call(hints.get(key))]
        open_to_code = [p for key, p in signature.items() if key not in (*fixed, *self._receivers)]
        if parameters is None:
            self.parameters, self._load = self._infer(open_to_code, hints, notes)
        else:
            self.parameters, self._load = parameters, dict

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def __repr__(self) -> str:
        return f"<Tool {self.name} risk={self.risk}>"

    def definition(self) -> dict[str, Any]:
        names = ("name", "description", "parameters", "risk", "timeout_seconds")
        return given({name: getattr(self, name) for name in names})

    def _bind(self, call: ToolCall) -> Callable[[], Any]:
        try:
            arguments = self._load(call.arguments)
        except MISFITS as error:
            raise ToolError(f"the arguments do not fit {self.name}: {error}") from error
        function: Callable[..., Any] = self.function
        return partial(function, **arguments | dict.fromkeys(self._receivers, call))

    def _infer(
        self, parameters: list[inspect.Parameter], hints: dict[str, Any], notes: dict[str, str]
    ) -> Shape:
        for each in parameters:
            if each.name == "self":
                raise TypeError(f"make the tool from a bound method: tool(instance.{self.name})")
            if each.kind not in (each.POSITIONAL_OR_KEYWORD, each.KEYWORD_ONLY):
                raise TypeError(
                    f"the tool {self.name} cannot be given `{each}` by name. "
                    "Use named parameters, or give its JSON Schema as `parameters`"
                )
        shapes = Shapes()
        required = {each.name for each in parameters if each.default is each.empty}
        try:
            shape = shapes.of_fields({p.name: hints.get(p.name, Any) for p in parameters}, required)
        except TypeError as error:
            raise TypeError(f"the tool {self.name}: {error}. Give one as `parameters`") from error
        for each in parameters:
            schema = shape.schema["properties"][each.name]
            if each.name in notes:
                schema["description"] = notes[each.name]
            if each.name not in required:
                with suppress(TypeError):
                    schema["default"] = _json.decode(_json.encode(each.default))
        if shapes.definitions:
            shape.schema["$defs"] = shapes.definitions
        return shape


def _hints(function: Any) -> dict[str, Any]:
    declared = function if inspect.isroutine(function) else function.__call__
    try:
        return get_type_hints(declared, include_extras=True)
    except NameError as error:
        raise TypeError(
            f"a type hint of {function!r} cannot be read: {error}. "
            "Define or import that type at the top level of its module"
        ) from error


def _is_call(hint: Any) -> bool:
    return hint is ToolCall or hint == ToolCall | None


@overload
def tool(
    function: Callable[P, R],
    /,
    *,
    risk: Risk | None = None,
    name: str | None = None,
    description: str | None = None,
    parameters: Schema | None = None,
    timeout_seconds: float | None = None,
) -> Tool[P, R]: ...
@overload
def tool(
    *,
    risk: Risk | None = None,
    name: str | None = None,
    description: str | None = None,
    parameters: Schema | None = None,
    timeout_seconds: float | None = None,
) -> Callable[[Callable[P, R]], Tool[P, R]]: ...
def tool(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Makes a tool of a function, blocking or async.

    Its schema comes from the type hints, and its description from the docstring. By default only
    the risk `read_only` passes without approval.
    """
    return partial(Tool, **options) if function is None else Tool(function, **options)


Tools = Iterable[Callable[..., Any] | str]
"""Functions to serve, and names of the server's registered tools."""


class Offer:
    """The tools of one request."""

    def __init__(self, tools: Tools | None) -> None:
        if isinstance(tools, str) or callable(tools):
            raise TypeError(f"tools is a list: write tools=[{tools!r}]")
        made = [t if isinstance(t, str | Tool) else Tool(t) for t in tools or ()]
        self.served = {each.name: each for each in made if isinstance(each, Tool)}
        listed = [each if isinstance(each, str) else each.definition() for each in made]
        # None offers every registered tool, and an empty list offers none.
        self.listed = None if tools is None else listed
