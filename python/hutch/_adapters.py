"""What the framework adapters share: how a gated call is presented, and how its answer returns."""

import re
from collections.abc import Collection, Mapping

from ._approvals import Answer, to_messages
from ._code_tool import CodeTool
from ._threads import AbortSignal
from ._tool_output import ToolOutput
from ._types import Json

DEFAULT_NAMESPACE = "tools"
# Stands for every function that has no name of its own here, such as an MCP server's tool.
OTHER_CALL = "sandbox_call"


class ApprovalRejected(Exception):
    """What a guest gets when a framework's own guard refuses a call."""


def function_name(namespace: str, tool_name: str) -> str:
    """A framework's tool may have a name such as `get-user`, which a program cannot spell."""
    return namespace + "." + re.sub(r"\W|^(?=\d)", "_", tool_name)


class ApprovalNames:
    """Presents each gated call as a call of the framework's tool of the same name."""

    def __init__(self, tool: CodeTool, taken: Collection[str] = ()) -> None:
        self._by_function: dict[str, str] = {}
        self.all = [OTHER_CALL]
        for fn in tool._target.functions:
            name = fn.removeprefix(f"{DEFAULT_NAMESPACE}.").replace(".", "_")
            if name not in self.all and name not in taken:
                self._by_function[fn] = name
                self.all.append(name)

    def present(self, call: Json) -> tuple[str, Json]:
        """The tool's name and arguments for an entry of `pending`."""
        name = None if "target" in call else self._by_function.get(call["fn"])
        given = {} if call["input"] is None else call["input"]
        if name:
            return name, given if isinstance(given, dict) else {"input": given}
        return OTHER_CALL, {key: call[key] for key in ("fn", "input", "target") if key in call}


async def resume_with(
    tool: CodeTool,
    run_id: str,
    answers: Mapping[str, Answer],
    context: object,
    signal: AbortSignal | None = None,
) -> ToolOutput:
    """A coroutine of the background loop."""
    for decisions in to_messages(answers):
        output = await tool._target.resume(run_id, context=context, signal=signal, **decisions)
    return output
