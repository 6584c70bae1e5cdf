"""A refund agent in each framework, with a scripted model that writes the programs it is given.

As a script it takes one turn, prints the outcome, and waits to be killed.
"""

import asyncio
import base64
import json
import pickle
import sys
from dataclasses import dataclass, field

import hutch


@dataclass
class Turn:
    asked: list = field(default_factory=list)
    outputs: list = field(default_factory=list)
    state: str | None = None


def openai_agent(tool, programs):
    from agents import Agent, Model, ModelResponse, Usage
    from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage

    class Scripted(Model):
        stream_response = None

        async def get_response(self, system_instructions, input, *args, **kwargs):
            results = [i["output"] for i in input if i.get("type") == "function_call_output"]
            calls = [
                ResponseFunctionToolCall(
                    type="function_call",
                    call_id=f"call{index}",
                    name="run",
                    arguments=json.dumps({"code": code}),
                )
                for index, code in enumerate(programs)
            ]
            text = {"type": "output_text", "text": f"[{','.join(results)}]", "annotations": []}
            message = ResponseOutputMessage(
                type="message", id="1", role="assistant", status="completed", content=[text]
            )
            return ModelResponse([message] if results else calls, Usage(), None)

    return Agent(name="Support", model=Scripted(), tools=[tool])


def openai_turn(sandbox, programs, send, state=None, answers=()):
    from agents import RunContextWrapper, Runner, RunState, function_tool

    from hutch.openai import create_code_tool, from_tools

    async def is_large(context, arguments, call_id):
        return arguments["amount"] > context.context["limit"]

    @function_tool(needs_approval=is_large)
    def refund(context: RunContextWrapper, amount: int) -> str:
        """Refunds an order."""
        return send(amount)

    tool = create_code_tool(
        sandbox, functions=from_tools([refund]), tenant=lambda call: call.context["user"]
    )
    agent = openai_agent(tool, programs)

    async def main():
        if state is None:
            result = await Runner.run(agent, "Refund me.", context={"user": "ada", "limit": 100})
        else:
            restored = await RunState.from_string(agent, state)
            for item, answer in zip(restored.get_interruptions(), answers, strict=True):
                (restored.approve if answer else restored.reject)(item)
            result = await Runner.run(agent, restored)
        asked = [[item.name, json.loads(item.arguments)] for item in result.interruptions]
        return Turn(asked, json.loads(result.final_output or "[]"), result.to_state().to_string())

    return asyncio.run(main())


def langchain_model(programs):
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.outputs import ChatGeneration, ChatResult

    class Scripted(BaseChatModel):
        _llm_type = "scripted"

        def bind_tools(self, tools, **kwargs):
            return self

        def _generate(self, messages, *args, **kwargs):
            results = [message.content for message in messages if message.type == "tool"]
            calls = [
                {"id": f"call{index}", "name": "run", "args": {"code": code}}
                for index, code in enumerate(programs)
            ]
            message = AIMessage(f"[{','.join(results)}]", tool_calls=[] if results else calls)
            return ChatResult(generations=[ChatGeneration(message=message)])

    return Scripted()


def langchain_turn(sandbox, programs, send, state=None, answers=(), is_async=False):
    from langchain.agents import create_agent
    from langchain_core.tools import tool
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.types import Command

    from hutch.langchain import create_code_tool, from_tools

    @tool
    def refund(amount: int) -> str:
        """Refunds an order."""
        return send(amount)

    rules = {"refund": lambda input, call: input["amount"] > call.context.context["limit"]}
    code_tool = create_code_tool(
        sandbox,
        functions=from_tools([refund], interrupt_on=rules),
        tenant=lambda runtime: runtime.context["user"],
    )
    saver = InMemorySaver()
    agent = create_agent(langchain_model(programs), [code_tool], checkpointer=saver)
    tables = (saver.storage, saver.writes, saver.blobs)
    input = {"messages": ["Refund me."]}
    if state is not None:
        *rows, counts = pickle.loads(base64.b64decode(state))
        for table, stored in zip(tables, rows, strict=True):
            table.update(stored)
        given = iter([{"type": "approve" if answer else "reject"} for answer in answers])
        resume = {id: {"decisions": [next(given) for _ in range(n)]} for id, n in counts.items()}
        input = Command(resume=resume if len(resume) > 1 else resume.popitem()[1])
    settings = {"config": {"configurable": {"thread_id": "1"}}}
    settings["context"] = {"user": "ada", "limit": 100}
    result = (
        asyncio.run(agent.ainvoke(input, **settings))
        if is_async
        else agent.invoke(input, **settings)
    )

    requests = {each.id: each.value["action_requests"] for each in result.get("__interrupt__", ())}
    asked = [[action["name"], action["args"]] for each in requests.values() for action in each]
    counts = {id: len(actions) for id, actions in requests.items()}
    stored = base64.b64encode(pickle.dumps([*map(dict, tables), counts])).decode()
    return Turn(asked, [] if asked else json.loads(result["messages"][-1].content), stored)


TURNS = {
    "openai": openai_turn,
    "langchain": langchain_turn,
    "langchain-async": lambda *args: langchain_turn(*args, is_async=True),
}


def append_refund(amount):
    with open("refunds", "a") as file:
        print(amount, file=file)
    return f"sent {amount}"


if __name__ == "__main__":
    framework, programs, state, answers = json.loads(sys.stdin.readline())
    turn = TURNS[framework](hutch.Sandbox(), programs, append_refund, state, answers)
    print(json.dumps(vars(turn)), flush=True)
    sys.stdin.read()
