"""Host functions: from a signature to a declaration, and from a guest's input to arguments."""

import functools
import inspect
import json
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Generic, ParamSpec, TypedDict, TypeVar, Unpack, overload

import pydantic
from pydantic.json_schema import GenerateJsonSchema

from ._errors import InvalidFunction, check_keys
from ._threads import AbortSignal, call_back
from ._types import Json, encode, without_none

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Call:
    """A parameter with this annotation gets the call's context, and is hidden from the guest."""

    run_id: str
    call_id: str
    """Suits an idempotency key."""
    context: Any
    tenant: str | None
    deadline: float | None = None
    """When the run's time is up, as `time.time()` counts. None while the call awaits approval."""
    signal: AbortSignal = field(default_factory=AbortSignal)
    """Aborted when the run no longer waits for this call."""


Predicate = Callable[[Json, Call], bool | Awaitable[bool]]


class FunctionOptions(TypedDict, total=False):
    name: str
    """Dotted, such as `orders.list`. By default the function's own."""
    description: str
    """By default the docstring."""
    approval: bool | Predicate
    """Whether a person must approve a call. A function gets the checked arguments by name."""
    read_only: bool
    """It changes nothing, so a retry calls it again."""
    durable: bool
    """Each call is stored before it is sent, and is never sent twice."""
    input: Json
    """A JSON Schema for the guest's argument, in place of the one from the annotations."""


class InvalidInput(Exception):
    """The guest's input does not fit the annotations."""


class _SchemaWithoutTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def _annotation(hint: Any) -> Any:
    return Any if hint is inspect.Signature.empty else hint


def _model_of(parameters: list[inspect.Parameter]) -> type[pydantic.BaseModel]:
    """Fields are numbered, since pydantic reserves names such as `json`, `schema` and `_id`."""
    fields: Json = {
        f"field{index}": (
            Annotated[_annotation(each.annotation), pydantic.Field(alias=each.name)],
            ... if each.default is each.empty else each.default,
        )
        for index, each in enumerate(parameters)
    }
    return pydantic.create_model("Input", __config__=pydantic.ConfigDict(extra="forbid"), **fields)


class Function(Generic[P, T]):
    """A function with its declaration. Calling it calls the function, unchecked."""

    def __init__(self, call: Callable[P, T], **options: Unpack[FunctionOptions]) -> None:
        check_keys(options, FunctionOptions.__annotations__, InvalidFunction, "a function")
        functools.update_wrapper(self, call, updated=())
        self.name = options.get("name") or str(getattr(call, "__name__", ""))
        self._call = call
        self._options = options
        approval = options.get("approval", False)
        if not isinstance(approval, bool) and not callable(approval):
            raise InvalidFunction(f"{self.name}: approval must be a bool or a function")
        self._predicate = approval if callable(approval) else None
        try:
            self._read_signature(inspect.signature(call, eval_str=True))
            self._spec = self._declare()
        except (NameError, TypeError, ValueError, pydantic.PydanticUserError) as error:
            raise InvalidFunction(f"{self.name or call} cannot be declared: {error}") from error

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._call(*args, **kwargs)

    def _read_signature(self, signature: inspect.Signature) -> None:
        self._signature = signature
        parameters = signature.parameters.values()
        self._parameters = [each for each in parameters if each.annotation is not Call]
        kinds = [each.kind for each in self._parameters]
        if {inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD} & set(kinds):
            raise TypeError("a guest cannot fill *args or **kwargs")
        self._takes_whole_input = inspect.Parameter.POSITIONAL_ONLY in kinds
        if self._takes_whole_input and len(kinds) > 1:
            raise TypeError("a positional-only parameter takes the whole input, and must be alone")
        self._model = _model_of(self._parameters)
        self._result = pydantic.TypeAdapter[Any](_annotation(signature.return_annotation))

    def _declare(self) -> Json:
        options = self._options
        taken = _annotation(self._parameters[0].annotation) if self._takes_whole_input else None
        schema = pydantic.TypeAdapter[Any](taken or self._model).json_schema(
            schema_generator=_SchemaWithoutTitles
        )
        schema.pop("title", None)
        output = self._result.json_schema(
            mode="serialization", schema_generator=_SchemaWithoutTitles
        )
        documented = self._call.func if isinstance(self._call, functools.partial) else self._call
        return without_none(
            description=options.get("description", inspect.getdoc(documented)),
            input=options.get("input", schema if self._parameters else None),
            output=output or None,
            approval=bool(options.get("approval")) or None,
            readOnly=options.get("read_only"),
            durable=options.get("durable"),
        )

    def _check(self, given: Any) -> Json:
        """The arguments by name. Raises InvalidInput."""
        if self._takes_whole_input:
            only = self._parameters[0]
            given = {} if given is None and only.default is not only.empty else {only.name: given}
        try:
            checked = self._model.model_validate_json(encode({} if given is None else given))
        except pydantic.ValidationError as error:
            faults = (
                f"{'.'.join(map(str, each['loc'])) or 'input'}: {each['msg']}"
                for each in error.errors()[:5]
            )
            raise InvalidInput("; ".join(faults)) from error
        return {
            each.name: value for each, (_, value) in zip(self._parameters, checked, strict=True)
        }

    async def _invoke(self, given: Any, call: Call) -> Any:
        """The result as JSON data, with only the fields that the return annotation declares."""
        arguments = self._check(given)
        bound = self._signature.bind_partial()
        for name in self._signature.parameters:
            bound.arguments[name] = arguments.get(name, call)
        result = await call_back(self._call, *bound.args, **bound.kwargs)
        return json.loads(self._result.dump_json(result, by_alias=True))


AnyFunction = Function[..., Any]
Functions = Mapping[str, Callable[..., Any]] | Iterable[Callable[..., Any]]


@overload
def function(call: Callable[P, T], /, **options: Unpack[FunctionOptions]) -> Function[P, T]: ...
@overload
def function(**options: Unpack[FunctionOptions]) -> Callable[[Callable[P, T]], Function[P, T]]: ...
def function(call: Callable[..., Any] | None = None, /, **options: Unpack[FunctionOptions]) -> Any:
    """Declares a host function with options. It is also a decorator."""
    if call is None:
        return lambda decorated: function(decorated, **options)
    if isinstance(call, Function):
        return Function(call._call, **(call._options | options))
    return Function(call, **options)


def _declared(call: Callable[..., Any]) -> AnyFunction:
    if isinstance(call, Function):
        return call
    if isinstance(inspect.unwrap(call, stop=lambda f: isinstance(f, Function)), Function):
        # Declaring the wrapper afresh would drop the `approval` inside it.
        raise InvalidFunction(f"{call.__name__}: put @hutch.function above the other decorators")
    return Function(call)


def define_functions(functions: Functions) -> dict[str, AnyFunction]:
    """Reads the signatures of a list of functions, or of a mapping by name, once for many runs."""
    named: list[tuple[str, AnyFunction]]
    if isinstance(functions, Mapping):
        named = [(name, _declared(call)) for name, call in functions.items()]
    else:
        named = [(each.name, each) for each in map(_declared, functions)]
    defined: dict[str, AnyFunction] = {}
    for name, each in named:
        # hutch respells any other name, and a pending call could not be matched to its function.
        if not all(part.isidentifier() for part in name.split(".")):
            raise InvalidFunction(f'"{name}" is not a name: use identifiers, joined by dots')
        if name in defined:
            raise InvalidFunction(f"two functions are named {name}")
        defined[name] = each
    return defined


def specs_of(functions: Mapping[str, AnyFunction]) -> list[Json]:
    return [{"name": name, **each._spec} for name, each in functions.items()]
