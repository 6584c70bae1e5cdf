"""Function tools of the OpenAI Agents SDK as host functions, with the guards of a direct call."""

import asyncio
import copy
import dataclasses
import inspect
import json
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any

from agents import (
    Agent,
    AgentBase,
    FunctionTool,
    RunContextWrapper,
    Tool,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrailData,
    ToolInputGuardrailTripwireTriggered,
    ToolOutputGuardrailData,
    ToolOutputGuardrailTripwireTriggered,
)
from agents.tool import (
    default_tool_timeout_error_message,
    invoke_function_tool,
    resolve_function_tool_failure_error_function,
    set_function_tool_failure_error_function,
)
from agents.tool_context import ToolContext

from ._adapters import DEFAULT_NAMESPACE, ApprovalRejected, function_name
from ._errors import InvalidFunction
from ._functions import AnyFunction, Call, Function, InvalidInput, define_functions
from ._threads import AbortSignal
from ._types import Json

# A tool that sets any other field is refused, since a later version's field may be a guard.
_KNOWN_FIELDS = {
    *("name", "description", "params_json_schema", "strict_json_schema", "on_invoke_tool"),
    *("is_enabled", "needs_approval", "tool_input_guardrails", "tool_output_guardrails"),
    *("timeout_seconds", "timeout_behavior", "timeout_error_function"),
}


@dataclasses.dataclass
class Program:
    """One call of the code tool."""

    context: ToolContext[Any]
    signal: AbortSignal = dataclasses.field(default_factory=AbortSignal)
    failure: Exception | None = None
    """What a tool raised that ends an agent's run, such as a tripwire. No program can catch it."""


current_program = ContextVar[Program]("current_program")


class ToolError(Exception):
    """A tool failed. The message is the one that a model would have been shown."""


async def _resolve(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


def _context_for(tool: FunctionTool, arguments: str, call: Call) -> ToolContext[Any]:
    outer = call.context
    if not isinstance(outer, RunContextWrapper):
        outer = RunContextWrapper(outer)
    return ToolContext(
        outer.context,
        outer.usage,
        tool.name,
        call.call_id,
        arguments,
        agent=getattr(outer, "agent", None),
        run_config=getattr(outer, "run_config", None),
    )


def _agent_of(context: ToolContext[Any]) -> Any:
    agent: AgentBase[Any] = context.agent or Agent(name="program")
    return agent


async def _is_enabled(tool: FunctionTool, context: ToolContext[Any]) -> bool:
    if not callable(tool.is_enabled):
        return tool.is_enabled
    return bool(await _resolve(tool.is_enabled(context, _agent_of(context))))


def _obey(verdict: ToolGuardrailFunctionOutput, tripwire: Exception) -> None:
    if verdict.behavior["type"] == "reject_content":
        raise ApprovalRejected(verdict.behavior["message"])
    if verdict.behavior["type"] != "allow":
        raise tripwire


def _noting_failures(tool: FunctionTool, failures: list[Exception]) -> FunctionTool:
    """The SDK turns an exception into a tool's result, which a program would take for data."""

    def noting(format_error: Callable[..., Any]) -> Callable[..., Any]:
        def note(context: object, error: Exception) -> Any:
            failures.append(error)
            return format_error(context, error)

        return note

    def describe_timeout(*_: object) -> str:
        seconds = tool.timeout_seconds or 0
        return default_tool_timeout_error_message(tool_name=tool.name, timeout_seconds=seconds)

    copied = copy.copy(tool)
    copied.timeout_error_function = noting(tool.timeout_error_function or describe_timeout)
    if format_error := resolve_function_tool_failure_error_function(tool):
        set_function_tool_failure_error_function(copied, noting(format_error))
    return copied


async def _call_guarded(tool: FunctionTool, context: ToolContext[Any]) -> Any:
    agent = _agent_of(context)
    if not await _is_enabled(tool, context):
        raise ApprovalRejected(f"{tool.name} is not enabled")
    for before in tool.tool_input_guardrails or ():
        verdict = await before.run(ToolInputGuardrailData(context, agent))
        _obey(verdict, ToolInputGuardrailTripwireTriggered(before, verdict))
    failures: list[Exception] = []
    output = await invoke_function_tool(
        function_tool=_noting_failures(tool, failures),
        context=context,
        arguments=context.tool_arguments,
    )
    for after in tool.tool_output_guardrails or ():
        verdict = await after.run(ToolOutputGuardrailData(context, agent, output))
        _obey(verdict, ToolOutputGuardrailTripwireTriggered(after, verdict))
    if failures:
        raise ToolError(output)
    return output


def _check_supported(tool: Tool) -> FunctionTool:
    advice = f'a program cannot call the tool "{tool.name}": give it to the agent itself'
    if not isinstance(tool, FunctionTool) or tool._is_agent_tool:
        raise InvalidFunction(advice)
    for each in dataclasses.fields(tool):
        if each.name not in _KNOWN_FIELDS and each.name[0] != "_" and getattr(tool, each.name):
            raise InvalidFunction(f"{advice}, since hutch cannot apply its {each.name}")
    return tool


def _define(tool: FunctionTool, namespace: str) -> AnyFunction:
    async def invoke(arguments: Json | None, /, call: Call) -> Any:
        try:
            return await _call_guarded(tool, _context_for(tool, json.dumps(arguments or {}), call))
        except (ApprovalRejected, ToolError):
            raise
        except Exception as error:
            # In a direct call this ends the agent's run, and the model never reads it.
            if program := current_program.get(None):
                program.failure = error
                program.signal.abort()
                await asyncio.Event().wait()  # The abort cancels this call, unanswered.
            raise ToolError(f"{tool.name} failed") from error

    async def needs_person(checked: Json, call: Call) -> bool:
        arguments = checked["arguments"] or {}
        context = _context_for(tool, json.dumps(arguments), call)
        # Refused, and not let through to fail later: by then the tool might be enabled.
        if not await _is_enabled(tool, context):
            raise InvalidInput(f"{tool.name} is not enabled")
        rule = tool.needs_approval
        return not callable(rule) or bool(await _resolve(rule(context, arguments, call.call_id)))

    is_conditional = callable(tool.needs_approval) or callable(tool.is_enabled)
    return Function(
        invoke,
        name=function_name(namespace, tool.name),
        description=tool.description,
        input=tool.params_json_schema,
        approval=needs_person
        if tool.needs_approval and is_conditional
        else bool(tool.needs_approval),
    )


def from_tools(
    tools: Iterable[Tool], *, namespace: str = DEFAULT_NAMESPACE
) -> dict[str, AnyFunction]:
    """An application's function tools as host functions, under `sdk.<namespace>`."""
    return define_functions(_define(_check_supported(tool), namespace) for tool in tools)
