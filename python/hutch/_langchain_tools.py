"""LangChain's tools as host functions, with the guards of a direct call."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn, get_args, get_origin, get_type_hints

from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolArg, ToolException
from langchain_core.utils.function_calling import convert_to_openai_function
from langgraph.prebuilt import InjectedState, InjectedStore, ToolRuntime
from langgraph.types import Command

from ._adapters import DEFAULT_NAMESPACE, function_name
from ._errors import InvalidConfig, InvalidFunction, check_keys
from ._functions import AnyFunction, Call, Function, Predicate, define_functions
from ._types import Json

Rule = bool | Mapping[str, Any] | Predicate
Injector = Callable[[ToolRuntime[Any, Any]], object]


def _is(marker: object, kind: type) -> bool:
    return isinstance(marker, kind) or (isinstance(marker, type) and issubclass(marker, kind))


def _injector(tool: BaseTool, name: str, hint: Any) -> Injector | None:
    """What fills a parameter that is hidden from models, and so from programs."""
    if name == "runtime" or _is(get_origin(hint) or hint, ToolRuntime):
        return lambda runtime: runtime
    for marker in get_args(hint)[1:]:
        if _is(marker, InjectedStore):
            return lambda runtime: runtime.store
        if _is(marker, InjectedState):
            key = getattr(marker, "field", None)
            return lambda runtime: dict(runtime.state)[key] if key else runtime.state
        if _is(marker, InjectedToolArg):
            message = (
                f'a program cannot fill "{name}" of "{tool.name}": give it to the agent itself'
            )
            raise InvalidFunction(message)
    return None


def _injectors_of(tool: BaseTool) -> dict[str, Injector]:
    body = getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool._run
    hints = get_type_hints(getattr(body, "func", body), include_extras=True)
    if isinstance(tool.args_schema, type):
        hints |= get_type_hints(tool.args_schema, include_extras=True)
    found = {name: _injector(tool, name, hint) for name, hint in hints.items()}
    return {name: injector for name, injector in found.items() if injector}


def _raising(handler: Any, default: Callable[[Exception], str]) -> Any:
    """A handled error becomes the tool's result, which a program would take for data."""

    def fail(error: Exception) -> NoReturn:
        text = (
            default(error) if handler is True else handler(error) if callable(handler) else handler
        )
        raise ToolException(text) from error

    return handler and fail


def _config_for(outer: RunnableConfig) -> RunnableConfig:
    """Without LangGraph's own keys, a tool's `interrupt` fails and cannot take another's answer."""
    settings = outer.get("configurable", {}).items()
    own = {key: value for key, value in settings if not key.startswith("__pregel")}
    return {**outer, "configurable": own}


def _approval_for(tool: BaseTool, rule: Rule) -> bool | Predicate:
    if isinstance(rule, Mapping):
        if "approve" not in rule.get("allowed_decisions", ["approve"]):
            message = f'a program\'s call of "{tool.name}" can only be approved or rejected'
            raise InvalidFunction(message)
        return True
    if callable(rule):
        return lambda checked, call: rule(checked["arguments"] or {}, call)
    return rule


def _define(source: BaseTool, namespace: str, rule: Rule) -> AnyFunction:
    injectors = _injectors_of(source)
    handlers = {
        "handle_tool_error": _raising(source.handle_tool_error, str),
        "handle_validation_error": _raising(source.handle_validation_error, lambda _: "bad input"),
    }
    tool = source.model_copy(update=handlers)

    async def invoke(arguments: Json | None, /, call: Call) -> Any:
        runtime = call.context
        if not isinstance(runtime, ToolRuntime):
            runtime = ToolRuntime({}, runtime, {}, lambda _: None, None, None)
        config = _config_for(runtime.config)
        runtime = dataclasses.replace(runtime, config=config, tool_call_id=call.call_id)
        injected = {name: fill(runtime) for name, fill in injectors.items()}
        result = await tool.ainvoke({**(arguments or {}), **injected}, config)
        if isinstance(result, Command):
            raise ToolException(f"{tool.name} gave a Command, which a program cannot apply")
        if isinstance(result, ToolMessage) and result.status == "error":
            raise ToolException(result.content)
        return result.content if isinstance(result, ToolMessage) else result

    return Function(
        invoke,
        name=function_name(namespace, tool.name),
        description=tool.description,
        input=convert_to_openai_function(tool)["parameters"],
        approval=_approval_for(tool, rule),
    )


def from_tools(
    tools: Iterable[BaseTool],
    *,
    interrupt_on: Mapping[str, Rule],
    namespace: str = DEFAULT_NAMESPACE,
) -> dict[str, AnyFunction]:
    """An application's tools as host functions, under `sdk.<namespace>`.

    `interrupt_on` names those that need approval, as for `HumanInTheLoopMiddleware`. It has no
    default, because that middleware does not see a program's calls.
    """
    tools = list(tools)
    check_keys(interrupt_on, [tool.name for tool in tools], InvalidConfig, "interrupt_on")
    return define_functions(
        _define(tool, namespace, interrupt_on.get(tool.name, False)) for tool in tools
    )
