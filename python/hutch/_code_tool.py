"""The one tool that a model needs, for any agent framework. The adapters are layers over it."""

import contextlib
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any, Literal, TypedDict, Unpack

from ._approvals import Approval
from ._client import Client, Decisions, TenantOption
from ._errors import InvalidConfig, InvalidRun, UnknownRun, check_keys
from ._functions import Functions, define_functions
from ._sandbox import AsyncSandbox, Sandbox
from ._threads import AbortSignal, Facade, awaitable, block_on, blocking, call_back
from ._tool_output import MAX_CHARS, ToolOutput, to_tool_output
from ._types import CallRecord, Caps, Json, LogEntry, PendingCall, RunResult, without_none

# How many ids of failed runs a tool without a tenant remembers.
MAX_ISSUED_IDS = 1000

CODE_HELP = "The program."
RETRY_HELP = "The runId of a failed run. Its writes are not sent again."

_DESCRIPTION = """Runs a JavaScript or TypeScript program in a sandbox and gives you its value.
Write the body of an async function: await the functions below, and return only what you need.
%s from one program to the next.

{{types}}"""


class CodeToolOptions(TypedDict, total=False):
    functions: Functions
    caps: Caps
    tenant: str | Callable[[Any], str]
    """Whose runs these are, or a function that reads that from each call's context."""
    session: str | Callable[[Any], str]
    """A session in which programs share their variables, or a function that names one likewise."""
    name: str
    """"run" by default."""
    description: str
    """In place of the usual text. `{{types}}` in it becomes the declarations."""
    max_chars: int
    on_log: Callable[[LogEntry], object]
    on_call: Callable[[CallRecord], object]
    on_result: Callable[[RunResult], object]


def _to_waiting(call: PendingCall) -> Json:
    known = without_none(callId=call.call_id, fn=call.fn, display=call.display, target=call.target)
    return {**known, "input": call.input}


class ProgramRunner:
    """The code tool, as coroutines of the background loop."""

    def __init__(self, client: Client, approval: Approval, options: CodeToolOptions) -> None:
        check_keys(options, CodeToolOptions.__annotations__, InvalidConfig, "a code tool")
        self.functions = define_functions(options.get("functions", ()))
        self._client = client
        self._approval = approval
        self._options = options
        # Without a tenant, the only ids that a model may retry: any other could be another user's.
        self._issued_ids = deque[str](maxlen=MAX_ISSUED_IDS)

    async def describe(self) -> str:
        options = self._options
        tenant = options.get("tenant")
        scope = TenantOption(tenant=tenant) if isinstance(tenant, str) else TenantOption()
        kept = "Top-level variables are kept" if "session" in options else "Nothing is kept"
        types = await self._client.describe(self.functions, **scope)
        return options.get("description", _DESCRIPTION % kept).replace("{{types}}", types)

    async def execute(
        self,
        input: Mapping[str, Any],
        *,
        context: Any = None,
        signal: AbortSignal | None = None,
        idempotency_key: str | None = None,
    ) -> ToolOutput:
        """Runs what the model wrote: `{code, retryOf?}`."""
        # Models fill an optional field with "" or null.
        code, retry_of = input.get("code"), input.get("retryOf") or None
        if not isinstance(code, str) or not isinstance(retry_of, str | None):
            return {"ok": False, "error": "TypeError: code and retryOf must be strings."}
        options = await self._run_options(context, signal)
        options |= await self._name("session", context)
        options |= {"caps": self._options.get("caps"), "idempotency_key": idempotency_key}
        if not retry_of or "tenant" in options or retry_of in self._issued_ids:
            with contextlib.suppress(*[UnknownRun] if retry_of else []):
                result = await self._client.run(code, retry_of=retry_of, **options)
                return await self._report(result)
        error = f'UnknownRun: there is no failed run "{retry_of}". Leave retryOf out.'
        return {"ok": False, "error": error}

    async def resume(
        self,
        run_id: str,
        *,
        context: Any = None,
        signal: AbortSignal | None = None,
        **decisions: Unpack[Decisions],
    ) -> ToolOutput:
        """Goes on with a person's decisions, in any process. Never offer this to the model."""
        options = await self._run_options(context, signal)
        return await self._report(await self._client.resume(run_id, **options, **decisions))

    async def _run_options(self, context: object, signal: AbortSignal | None) -> Json:
        return {
            "functions": self.functions,
            "approval": self._approval,
            "context": context,
            "signal": signal,
            "on_log": self._options.get("on_log"),
            "on_call": self._options.get("on_call"),
            **await self._name("tenant", context),
        }

    async def _name(self, option: Literal["tenant", "session"], context: object) -> Json:
        if option not in self._options:
            return {}
        given = self._options[option]
        name = await call_back(given, context) if callable(given) else given
        if not isinstance(name, str):
            raise InvalidRun(f"the code tool's {option} is {name!r}, and must be a string")
        return {option: name}

    async def _report(self, result: RunResult) -> ToolOutput:
        if on_result := self._options.get("on_result"):
            await call_back(on_result, result)
        output = to_tool_output(result, max_chars=self._options.get("max_chars", MAX_CHARS))
        if "runId" in output:
            self._issued_ids.append(output["runId"])
        if result.status == "pending":
            output["pending"] = [_to_waiting(call) for call in result.pending]
        return output


class CodeTool(Facade[ProgramRunner]):
    """Give a model its `name`, `description` and `schema`, and pass its input to `execute`."""

    def __init__(
        self,
        sandbox: Sandbox | AsyncSandbox,
        *,
        approval: Approval = "later",
        **options: Unpack[CodeToolOptions],
    ) -> None:
        super().__init__(ProgramRunner(sandbox._target, approval, options))
        self.name = options.get("name", "run")
        self.description = block_on(self._target.describe())
        self.schema: Json = {
            "type": "object",
            "properties": {
                "code": {"type": "string", "description": CODE_HELP},
                "retryOf": {"type": "string", "description": RETRY_HELP},
            },
            "required": ["code"],
            "additionalProperties": False,
        }

    execute = blocking(ProgramRunner.execute)
    resume = blocking(ProgramRunner.resume)
    aexecute = awaitable(ProgramRunner.execute)
    aresume = awaitable(ProgramRunner.resume)
