"""The code tool for LangChain and LangGraph, in which a gated call is an `interrupt`.

After an interrupt, LangGraph enters a tool again from its start, and hands out the answers so far
in order. A program therefore runs as a subgraph, whose checkpoint ties each answer to the calls
that were asked about. Otherwise an old answer would approve the call that the run waits for by now.
"""

import hashlib
import json
import sys
from typing import Any, TypedDict, Unpack

from langchain_core.runnables import RunnableLambda
from langchain_core.tools import BaseTool, StructuredTool
from langgraph.graph import END, START, StateGraph
from langgraph.prebuilt import ToolRuntime
from langgraph.types import interrupt

from ._adapters import ApprovalNames, resume_with
from ._approvals import Answer, Approve, Reject
from ._code_tool import CodeTool, CodeToolOptions
from ._langchain_tools import from_tools
from ._sandbox import AsyncSandbox, Sandbox
from ._threads import block_on, wait_for
from ._tool_output import to_text
from ._types import Json

__all__ = ["create_code_tool", "from_tools"]

Runtime = ToolRuntime[Any, Any]

# The run's caps bound how often a program can wait.
_UNBOUNDED = {"recursion_limit": sys.maxsize}
_ONE_AT_A_TIME = {"ok": False, "error": "This program did not run. Send one program at a time."}


class _State(TypedDict, total=False):
    output: str
    """The code tool's last output, as JSON text, which any checkpointer stores exactly."""
    decisions: Any
    """The person's decisions about the calls that `output` waits for."""


def _idempotency_key(runtime: Runtime) -> str | None:
    """The same each time that LangGraph enters this tool call. The namespace has its task's id."""
    settings = runtime.config.get("configurable", {})
    if settings.get("thread_id") is None:
        return None
    place = [str(settings["thread_id"]), settings.get("checkpoint_ns"), runtime.tool_call_id]
    return hashlib.sha256(json.dumps(place).encode()).hexdigest()


def _shares_node_with_earlier_call(name: str, runtime: Runtime) -> bool:
    """Calls in one node race for its answers. `create_agent` sends each to a task of its own."""
    if "__pregel_push" in runtime.config.get("metadata", {}).get("langgraph_triggers", ()):
        return False
    state = runtime.state
    messages = (
        state.get("messages") if isinstance(state, dict) else getattr(state, "messages", state)
    )
    for message in reversed(messages if isinstance(messages, list) else []):
        ids = [call["id"] for call in getattr(message, "tool_calls", ()) if call["name"] == name]
        if runtime.tool_call_id in ids:
            return bool(ids[0] != runtime.tool_call_id)
    return False


def _request_for(pending: list[Json], names: ApprovalNames) -> Json:
    """The request that `HumanInTheLoopMiddleware` would make."""
    actions, reviews = [], []
    for call in pending:
        name, arguments = names.present(call)
        place = f", on {call['target']}" if "target" in call else ""
        actions.append({"name": name, "args": arguments, "description": call["display"] + place})
        reviews.append({"action_name": name, "allowed_decisions": ["approve", "reject"]})
    return {"action_requests": actions, "review_configs": reviews}


def _read_decisions(pending: list[Json], decisions: object) -> dict[str, Answer]:
    """Anything but an approval in a call's own place rejects that call."""
    answers: dict[str, Answer] = {call["callId"]: Reject() for call in pending}
    for call, decision in zip(
        pending, decisions if isinstance(decisions, list) else (), strict=False
    ):
        match decision:
            case {"type": "approve"}:
                answers[call["callId"]] = Approve()
            case {"message": str(message)}:
                answers[call["callId"]] = Reject(message)
    return answers


def _program_graph(tool: CodeTool, names: ApprovalNames, input: Json, runtime: Runtime) -> Any:
    async def advance(state: _State) -> _State:
        if "output" in state:
            last = json.loads(state["output"])
            answers = _read_decisions(last["pending"], state["decisions"])
            output = await resume_with(tool, last["runId"], answers, runtime)
        else:
            key = _idempotency_key(runtime)
            output = await tool._target.execute(input, context=runtime, idempotency_key=key)
        return {"output": json.dumps(output)}

    async def advance_async(state: _State) -> _State:
        return await wait_for(advance(state))

    def ask(state: _State) -> _State:
        response = interrupt(_request_for(json.loads(state["output"])["pending"], names))
        return {"decisions": response.get("decisions") if isinstance(response, dict) else None}

    graph = StateGraph(_State)
    graph.add_node("run", RunnableLambda(lambda state: block_on(advance(state)), advance_async))
    graph.add_node("ask", ask)
    graph.add_edge(START, "run")
    graph.add_conditional_edges(
        "run", lambda state: "ask" if "pending" in json.loads(state["output"]) else END
    )
    graph.add_edge("ask", "run")
    return graph.compile(name="hutch_program")


def create_code_tool(
    sandbox: Sandbox | AsyncSandbox, **options: Unpack[CodeToolOptions]
) -> BaseTool:
    """A gated call inside a program interrupts the graph, as `HumanInTheLoopMiddleware` does."""
    tool = CodeTool(sandbox, approval="later", **options)
    names = ApprovalNames(tool)

    # A ToolNode fills the parameter named `runtime`. Outside a graph nothing can be interrupted.
    def run(runtime: Runtime | None = None, **input: Any) -> str:
        if not isinstance(runtime, ToolRuntime):
            return to_text(tool.execute(input))
        if _shares_node_with_earlier_call(tool.name, runtime):
            return to_text(_ONE_AT_A_TIME)
        state = _program_graph(tool, names, input, runtime).invoke({}, _UNBOUNDED)
        return to_text(json.loads(state["output"]))

    async def run_async(runtime: Runtime | None = None, **input: Any) -> str:
        if not isinstance(runtime, ToolRuntime):
            return to_text(await tool.aexecute(input))
        if _shares_node_with_earlier_call(tool.name, runtime):
            return to_text(_ONE_AT_A_TIME)
        state = await _program_graph(tool, names, input, runtime).ainvoke({}, _UNBOUNDED)
        return to_text(json.loads(state["output"]))

    return StructuredTool(
        name=tool.name,
        description=tool.description,
        args_schema=tool.schema,
        func=run,
        coroutine=run_async,
    )
