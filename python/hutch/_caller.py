"""The application's side of one run: its functions, its listeners and its approver."""

import asyncio
import contextlib
import contextvars
import logging
import secrets
import time
from collections.abc import Callable, Coroutine
from typing import Any, TypedDict, TypeVar

from ._approvals import (
    Answer,
    Approval,
    ApprovalRequest,
    Approve,
    Reject,
    read_answer,
    to_messages,
)
from ._errors import InvalidRun
from ._functions import Call, Functions, InvalidInput, define_functions
from ._threads import AbortSignal, call_back
from ._types import CallRecord, Json, LogEntry, PendingCall, without_none

T = TypeVar("T")

# At six bytes of JSON each, this is within what hutch takes as a reason.
MAX_FAULT_CHARS = 300

ABORTED = {"status": "aborted", "error": {"name": "AbortError", "message": "The run was aborted"}}

logger = logging.getLogger("hutch")


class CallerOptions(TypedDict, total=False):
    """The options that `run` and `resume` share."""

    functions: Functions
    approval: Approval
    """What a gated call does: "deny", "later", or a function that asks a person now."""
    tenant: str
    """Whose run it is, such as your user's id."""
    context: Any
    """Anything that your functions need. It is not stored, and the guest never sees it."""
    signal: AbortSignal | None
    """Ends the run as aborted."""
    on_log: Callable[[LogEntry], object] | None
    on_call: Callable[[CallRecord], object] | None


def limited(limit: str, message: str) -> Json:
    error = {"name": "SandboxLimit", "message": message}
    return {"status": "limit", "limit": limit, "error": error}


def _describe(error: BaseException, fn: str) -> Json:
    """All that a guest learns of an exception."""
    if isinstance(error, InvalidInput):
        message = f"bad input for {fn}: {error}"
        return {"name": "TypeError", "message": message, "code": "INVALID_INPUT"}
    code = getattr(error, "code", None)
    code = str(code) if isinstance(code, str | int) else None
    return without_none(name=type(error).__name__, message=str(error), code=code)


class Caller:
    """An engine passes it what hutch sends about a run. It lives on the background loop."""

    def __init__(self, options: CallerOptions, aborted: asyncio.Event, run_id: str | None) -> None:
        self.functions = define_functions(options.get("functions", ()))
        self.has_predicates = any(each._predicate for each in self.functions.values())
        self.aborted = aborted
        self.run_id = run_id
        self.made_calls: dict[int, Json] = {}
        self._options = options
        self._listeners = {"log": options.get("on_log"), "callEnded": options.get("on_call")}
        self.events = [name for name, listener in self._listeners.items() if listener]
        self._logs: list[Json] = []
        self._started_at = time.monotonic()
        self._variables = contextvars.copy_context()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._last_notice: asyncio.Task[None] | None = None
        self._one_question = asyncio.Lock()
        self._covered: set[str] = set()

    def mode(self, default: str | None) -> str | None:
        """The approval mode, as hutch names it."""
        approval = self._options.get("approval", default)
        if callable(approval):
            return "pause"
        if approval not in ("deny", "later", default):
            raise InvalidRun('approval must be "deny", "later" or a function')
        # In the mode "deny" hutch asks nobody, so it would reject what a predicate lets through.
        return "pause" if approval == "deny" and self.has_predicates else approval

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Starts a task that has the application's context variables, and ends with the run."""
        task = asyncio.create_task(work, context=self._variables.copy())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def cancel_tasks(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def call(self, run_id: str, wire: Json, seconds_left: float) -> Json:
        """Calls a host function. Returns `{"value": ...}` or `{"error": ...}`."""
        self.run_id = run_id
        seq, fn, given = wire["seq"], wire["fn"], wire.get("input")
        call = self._new_call(f"{run_id}-{seq}", time.time() + seconds_left)
        record = {"seq": seq, "fn": fn, "input": given, "ok": False, "unfinished": True}
        self.made_calls[seq] = record
        try:
            outcome = {"value": await self.functions[fn]._invoke(given, call)}
        except BaseException as error:  # A function's SystemExit must not stop the shared loop.
            if (task := asyncio.current_task()) and task.cancelling():
                call.signal.abort()
                raise asyncio.CancelledError from error
            logger.debug("the host function %s failed", fn, exc_info=True)
            outcome = {"error": _describe(error, fn)}
            record["error"] = outcome["error"]["message"]
        record.update(ok="value" in outcome, unfinished=False)
        return outcome

    def notify(self, event: str, data: Json) -> None:
        """Passes a log line or an ended call to its listener, after those before it."""
        if event == "log":
            self._logs.append(data)
        if listener := self._listeners[event]:
            record = (LogEntry if event == "log" else CallRecord).model_validate(data)
            self._last_notice = self.spawn(self._deliver(self._last_notice, listener, record))

    async def flush_notices(self) -> None:
        if self._last_notice:
            await self._last_notice

    async def precheck(self, calls: list[PendingCall]) -> tuple[list[str], dict[str, str]]:
        """The calls that need no person: those that a predicate lets through, and invalid ones."""
        approved, invalid = [], {}
        for each in calls:
            fn = self.functions.get(each.fn)
            if not fn or each.target or each.kind != "approval":
                continue
            try:
                arguments = fn._check(each.input)
                # The config's `approval.require` is not the predicate's to waive.
                if not fn._predicate or each.required:
                    continue
                if await call_back(fn._predicate, arguments, self._new_call(each.call_id)) is False:
                    approved.append(each.call_id)
            except InvalidInput as error:
                invalid[each.call_id] = str(error)[:MAX_FAULT_CHARS]
            except (Exception, SystemExit):
                logger.exception("the approval function of %s failed, so a person decides", each.fn)
        return approved, invalid

    async def decide(self, wire: list[Json], withdrawn: asyncio.Event) -> list[Json]:
        """The messages that decide a batch. What is unanswered when it is withdrawn is rejected."""
        calls = [PendingCall.model_validate(each) for each in wire]
        self.run_id = calls[0].call_id.rpartition("-")[0]
        answers: dict[str, Answer] = {each.call_id: Reject() for each in calls}
        invalid: dict[str, str] = {}
        await until(withdrawn, self._ask_about(calls, answers, invalid))
        messages = to_messages({id: each for id, each in answers.items() if id not in invalid})
        return [{"invalid": invalid}, *messages] if invalid else messages

    def local_result(self, outcome: Json, last: Json | None = None) -> Json:
        """The result of a run that hutch did not report on, after its `last` report if any."""
        last = last or {}
        calls = {each["seq"]: each for each in last.get("calls", ())}
        for seq, record in self.made_calls.items():
            calls[seq] = calls.get(seq, {}) | record
        return {
            **outcome,
            "runId": self.run_id or secrets.token_hex(10),
            "logs": self._logs or last.get("logs", []),
            "calls": [calls[seq] for seq in sorted(calls)],
            "stats": {"ms": (time.monotonic() - self._started_at) * 1000, "opsUsed": len(calls)},
        }

    def _new_call(self, call_id: str, deadline: float | None = None) -> Call:
        context, tenant = self._options.get("context"), self._options.get("tenant")
        return Call(call_id.rpartition("-")[0], call_id, context, tenant, deadline)

    async def _deliver(
        self, previous: asyncio.Task[None] | None, listener: Callable[..., object], record: object
    ) -> None:
        if previous:
            await previous
        try:
            await call_back(listener, record)
        except (Exception, SystemExit):
            logger.exception("a listener failed")

    async def _ask_about(
        self, calls: list[PendingCall], answers: dict[str, Answer], invalid: dict[str, str]
    ) -> None:
        async with self._one_question:
            approved, faults = await self.precheck(calls)
            invalid.update(faults)
            answers.update(dict.fromkeys(approved, Approve()))
            decided = {*approved, *faults}
            batch = [each for each in calls if each.call_id not in decided]
            for call in batch:
                answer = Approve() if call.fn in self._covered else await self._ask(call, batch)
                answers[call.call_id] = answer
                if isinstance(answer, Reject) and answer.stop:
                    return
                if isinstance(answer, Approve) and answer.scope != "call":
                    self._covered.add(call.fn)

    async def _ask(self, call: PendingCall, batch: list[PendingCall]) -> Answer:
        on_approval = self._options.get("approval")
        if not callable(on_approval):
            return Reject("this run has nobody to ask")
        signal = AbortSignal()
        request = ApprovalRequest.model_construct(**dict(call), batch=batch, signal=signal)
        try:
            return read_answer(await call_back(on_approval, request))
        except (Exception, SystemExit):
            logger.exception("the approval function failed, so the call is rejected")
            return Reject()
        finally:
            signal.abort()


async def until(event: asyncio.Event, work: Coroutine[Any, Any, T]) -> T | None:
    """The result of `work`, or None if the event comes first, which cancels it."""
    task, stop = asyncio.create_task(work), asyncio.create_task(event.wait())
    stop.add_done_callback(lambda _: task.cancel())
    try:
        with contextlib.suppress(asyncio.CancelledError):
            return await task
        if (current := asyncio.current_task()) and current.cancelling():
            raise asyncio.CancelledError
        return None
    finally:
        stop.cancel()
