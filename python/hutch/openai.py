"""The code tool for the OpenAI Agents SDK.

There a tool can interrupt a run only if it is an agent, so this one is: a scripted agent that runs
the program, and calls a tool that needs approval for each gated call.
"""

import json
import secrets
import sys
from typing import Any, NoReturn, Unpack

from agents import Agent, FunctionTool, Model, ModelResponse, RunConfig, Usage
from agents.tool_context import ToolContext
from openai.types.responses import (
    ResponseFunctionToolCall,
    ResponseOutputItem,
    ResponseOutputMessage,
    ResponseOutputText,
)
from pydantic import BaseModel, Field

from ._adapters import ApprovalNames, resume_with
from ._approvals import Answer, Approve, Reject
from ._code_tool import CODE_HELP, RETRY_HELP, CodeTool, CodeToolOptions
from ._openai_tools import Program, current_program, from_tools
from ._sandbox import AsyncSandbox, Sandbox
from ._threads import wait_for
from ._tool_output import to_text
from ._types import Json

__all__ = ["create_code_tool", "from_tools"]

_STEP_TOOL = "sandbox_step"


class _Input(BaseModel):
    code: str = Field(description=CODE_HELP)
    retryOf: str | None = Field(default=None, description=RETRY_HELP)


def _approval_of(call_id: str) -> str:
    """The result of an approved call. A rejected one has the framework's message instead."""
    return f"approved {call_id}"


def _call(call_id: str, name: str, arguments: Json) -> ResponseFunctionToolCall:
    return ResponseFunctionToolCall(
        type="function_call", call_id=call_id, name=name, arguments=json.dumps(arguments)
    )


def _step(arguments: Json) -> ResponseFunctionToolCall:
    return _call(f"{_STEP_TOOL}-{secrets.token_hex(10)}", _STEP_TOOL, arguments)


def _final_message(text: str) -> ResponseOutputMessage:
    content = ResponseOutputText(type="output_text", text=text, annotations=[])
    return ResponseOutputMessage(
        type="message", id="result", role="assistant", status="completed", content=[content]
    )


class _ScriptedModel(Model):
    def __init__(self, names: ApprovalNames) -> None:
        self._names = names

    async def get_response(self, system_instructions: Any, input: Any, *_: Any, **__: Any) -> Any:
        return ModelResponse(output=self._reply(input), usage=Usage(), response_id=None)

    def stream_response(self, *_: Any, **__: Any) -> NoReturn:
        raise NotImplementedError("the code tool's own agent does not stream")

    def _reply(self, items: list[Json]) -> list[ResponseOutputItem]:
        """The next turn, from all that has happened in the scripted agent's run."""
        results = {
            item["call_id"]: item["output"]
            for item in items
            if item.get("type") == "function_call_output"
        }
        steps = [call_id for call_id in results if call_id.startswith(_STEP_TOOL)]
        if not steps:
            return [_step({"program": json.loads(items[0]["content"])})]
        output = json.loads(results[steps[-1]])
        if "pending" not in output:
            return [_final_message(results[steps[-1]])]
        ids = [call["callId"] for call in output["pending"]]
        if not all(call_id in results for call_id in ids):
            return [_call(c["callId"], *self._names.present(c)) for c in output["pending"]]
        return [_step({"runId": output["runId"], "results": {id: results[id] for id in ids}})]


def _internal_tool(name: str, invoke: Any, needs_approval: bool) -> FunctionTool:
    schema = {"type": "object", "properties": {}}
    return FunctionTool(
        name, "", schema, invoke, strict_json_schema=False, needs_approval=needs_approval
    )


def _scripted_agent(tool: CodeTool) -> Agent[Any]:
    async def take_step(_: object, arguments: str) -> str:
        step, program = json.loads(arguments), current_program.get()
        context, signal = program.context, program.signal
        if "program" in step:
            output = await tool.aexecute(step["program"], context=context, signal=signal)
        else:
            answers: dict[str, Answer] = {
                id: Approve() if text == _approval_of(id) else Reject(text)
                for id, text in step["results"].items()
            }
            output = await wait_for(resume_with(tool, step["runId"], answers, context, signal))
        if program.failure:
            raise program.failure
        # ASCII keeps a waiting call's arguments exact.
        return json.dumps(output) if "pending" in output else to_text(output)

    async def confirm(context: ToolContext[Any], _: str) -> str:
        return _approval_of(context.tool_call_id)

    names = ApprovalNames(tool, [_STEP_TOOL])
    return Agent(
        name=f"{tool.name} program",
        model=_ScriptedModel(names),
        tools=[
            _internal_tool(_STEP_TOOL, take_step, needs_approval=False),
            *(_internal_tool(name, confirm, needs_approval=True) for name in names.all),
        ],
    )


def create_code_tool(
    sandbox: Sandbox | AsyncSandbox, **options: Unpack[CodeToolOptions]
) -> FunctionTool:
    """A gated call inside a program becomes one of the run's `interruptions`."""
    tool = CodeTool(sandbox, approval="later", **options)
    agent_tool = _scripted_agent(tool).as_tool(
        tool.name,
        tool.description,
        parameters=_Input,
        input_builder=lambda given: json.dumps(given["params"]),
        # A config of its own, since the `model` of the application's would replace the script.
        run_config=RunConfig(tracing_disabled=True),
        # The run's caps bound how often a program can wait.
        max_turns=sys.maxsize,
        failure_error_function=None,
    )
    assert isinstance(agent_tool, FunctionTool)
    run_agent = agent_tool.on_invoke_tool

    async def invoke(context: ToolContext[Any], arguments: str) -> Any:
        try:
            _Input.model_validate(json.loads(arguments))
        except ValueError as error:
            return to_text({"ok": False, "error": f"TypeError: {error}"})
        token = current_program.set(Program(context))
        try:
            return await run_agent(context, arguments)
        finally:
            current_program.reset(token)

    agent_tool.on_invoke_tool = invoke
    return agent_tool
