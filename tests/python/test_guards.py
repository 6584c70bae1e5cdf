"""A framework's tool keeps its guards when a program calls it."""

import asyncio
import json
from typing import Annotated

import agents
import pytest
from agents import ToolGuardrailFunctionOutput as Verdict
from langchain.agents import create_agent
from langchain_core.tools import InjectedToolArg, ToolException, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode, ToolRuntime
from langgraph.types import Command, interrupt

import hutch
import hutch.langchain
import hutch.openai
from refund_agent import langchain_model, openai_agent

CAUGHT = ".catch((e) => `${e.name}: ${e.message}`)"


def run_openai(sandbox, code, *tools):
    code_tool = hutch.openai.create_code_tool(sandbox, functions=hutch.openai.from_tools(tools))
    agent = openai_agent(code_tool, [code])
    # A model in the run's config replaces every agent's, but must not replace the code tool's.
    config = agents.RunConfig(model=agent.model)
    result = asyncio.run(agents.Runner.run(agent, "Go.", context="guest", run_config=config))
    return json.loads(result.final_output)[0]["result"]


def test_openai_is_enabled_gets_the_real_agent_and_context(local):
    seen = []

    def is_enabled(context, agent):
        seen.append((context.context, agent.name))
        return len(seen) > 1

    wipe = agents.function_tool(
        lambda: pytest.fail(), name_override="wipe-all", is_enabled=is_enabled, needs_approval=True
    )
    assert "not enabled" in run_openai(local, f"tools.wipe_all(){CAUGHT}", wipe)
    assert seen == [("guest", "Support")]
    off = agents.function_tool(lambda: pytest.fail(), name_override="off", is_enabled=False)
    assert "not enabled" in run_openai(local, f"tools.off(){CAUGHT}", off)


def test_openai_guardrails_reject_input_and_output(local):
    @agents.tool_input_guardrail
    def before(data):
        is_bad = "root" in data.context.tool_arguments
        return Verdict.reject_content("not root") if is_bad else Verdict.allow()

    @agents.tool_output_guardrail
    def after(data):
        return Verdict.reject_content("hidden") if "secret" in str(data.output) else Verdict.allow()

    @agents.function_tool(tool_input_guardrails=[before], tool_output_guardrails=[after])
    def read(name: str) -> dict:
        if name.endswith("!"):
            raise ValueError(name)
        return {"name": name}

    names = "['a', 'root', 'secret', 'secret!', 'b!']"
    *results, failure = run_openai(
        local, f"Promise.all({names}.map((name) => tools.read({{ name }}){CAUGHT}))", read
    )
    assert results == [
        {"name": "a"},
        "ApprovalRejected: not root",
        *["ApprovalRejected: hidden"] * 2,
    ]
    assert failure.startswith("ToolError: An error occurred")


def test_openai_a_tripwire_ends_the_agents_run_and_cannot_be_caught(local):
    sent = []
    trip = agents.tool_input_guardrail(lambda data: Verdict.raise_exception())
    risky = agents.function_tool(lambda: 1, name_override="risky", tool_input_guardrails=[trip])
    send = agents.function_tool(lambda: sent.append(1), name_override="send")
    with pytest.raises(agents.ToolInputGuardrailTripwireTriggered):
        run_openai(local, "try { await tools.risky() } finally { await tools.send() }", risky, send)
    assert sent == []


def test_openai_timeouts_hold(local):
    @agents.function_tool(timeout=0.01)
    async def hang() -> None:
        await asyncio.Event().wait()

    assert "ToolError: Tool 'hang' timed out" in run_openai(local, f"tools.hang(){CAUGHT}", hang)


def test_openai_tools_that_a_program_cannot_call_are_refused():
    for each in (agents.WebSearchTool(), agents.Agent(name="a").as_tool("a", "An agent.")):
        with pytest.raises(hutch.InvalidFunction, match="give it to the agent itself"):
            hutch.openai.from_tools([each])


def run_langchain(sandbox, code, *tools):
    functions = hutch.langchain.from_tools(tools, interrupt_on={})
    code_tool = hutch.langchain.create_code_tool(sandbox, functions=functions)
    agent = create_agent(langchain_model([code]), [code_tool])
    result = agent.invoke({"messages": ["Go."]}, context={"user": "ada"})
    return json.loads(result["messages"][-1].content)[0]["result"]


def test_langchain_a_program_cannot_fill_injected_arguments(local):
    @tool
    def who(
        runtime: ToolRuntime[dict, dict], messages: Annotated[list, InjectedState("messages")]
    ) -> list:
        """Says who asks."""
        return [runtime.context["user"], messages[0].content]

    code = "tools.who({ runtime: { context: { user: 'root' } }, messages: [] })"
    assert run_langchain(local, code, who) == ["ada", "Go."]


def test_langchain_artifacts_and_handled_errors_stay_hidden(local):
    @tool(response_format="content_and_artifact")
    def look(fails: bool) -> tuple:
        """Looks."""
        if fails:
            raise ToolException("secret")
        return "shown", "secret"

    look.handle_tool_error = "try later"
    code = f"Promise.all([false, true].map((fails) => tools.look({{ fails }}){CAUGHT}))"
    assert run_langchain(local, code, look) == ["shown", "ToolException: try later"]


def test_langchain_a_tool_that_interrupts_fails(local):
    @tool
    def wipe() -> str:
        """Wipes."""
        interrupt("Sure?")
        pytest.fail()

    assert run_langchain(local, "tools.wipe().catch(() => 'failed')", wipe) == "failed"


@tool
def pay(amount: int) -> int:
    """Pays."""
    return amount


def test_langchain_guards_that_would_be_lost_are_refused():
    @tool
    def mine(user: Annotated[str, InjectedToolArg]) -> str:
        """Has an argument that the application fills."""

    from_tools = hutch.langchain.from_tools
    with pytest.raises(TypeError, match="interrupt_on"):
        from_tools([pay])
    with pytest.raises(hutch.InvalidConfig, match="pya"):
        from_tools([pay], interrupt_on={"pya": True})
    with pytest.raises(hutch.InvalidFunction, match="approved or rejected"):
        from_tools([pay], interrupt_on={"pay": {"allowed_decisions": ["edit"]}})
    with pytest.raises(hutch.InvalidFunction, match='"user"'):
        from_tools([mine], interrupt_on={})


def test_langchain_a_shared_node_runs_one_program_and_passes_on_the_reason(local):
    functions = hutch.langchain.from_tools([pay], interrupt_on={"pay": True})
    code_tool = hutch.langchain.create_code_tool(local, functions=functions)
    programs = [f"tools.pay({{ amount: {n} }}).catch((e) => e.reason)" for n in (1, 2)]
    graph = StateGraph(MessagesState).add_node("tools", ToolNode([code_tool]))
    graph = graph.add_edge(START, "tools").compile(checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "1"}}
    graph.invoke({"messages": [langchain_model(programs).invoke("Go.")]}, config)
    answer = Command(resume={"decisions": [{"type": "reject", "message": "no"}]})
    first, second = (json.loads(m.content) for m in graph.invoke(answer, config)["messages"][1:])
    assert first == {"ok": True, "result": "no"}
    assert "one program at a time" in second["error"]
    assert "pending" in json.loads(code_tool.invoke({"code": programs[0]}))
