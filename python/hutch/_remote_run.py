"""One run on a server: a first request, then a resume each time that this client has answers."""

import asyncio
import contextlib
import secrets
import time
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from ._caller import ABORTED, Caller, limited, until
from ._errors import BadDecision
from ._types import Json, encode

# The pauses between tries. Together they are long enough for a replica or a database to restart.
RETRY_PAUSES = (0.05, 0.2, 0.5, 1, 2, 4, 8)
CANCEL_SECONDS = 2
# How often a run is looked at while another client makes its calls.
POLL_SECONDS = 0.2
# The room in a body for the brackets and keys around the results.
ENVELOPE_BYTES = 128

Requester = Callable[[str, str, Json | None], Awaitable[Any]]
"""Sends a verb, the end of the run's path and a body."""


class Refusal(Exception):
    """A request that did not succeed, with its HTTP status or one of the two below."""

    NO_ANSWER, UNREADABLE = 0, 1

    def __init__(self, status: int, detail: str, retry_after: float = 0) -> None:
        super().__init__(detail)
        self.status = status
        self.retry_after = retry_after
        self.is_transient = status in (self.NO_ANSWER, 408, 429, 502, 503, 504)


class RemoteRun:
    def __init__(
        self, request: Requester, caller: Caller, caps: Json, max_body_bytes: int, asks: bool
    ) -> None:
        self._request = request
        self._caller = caller
        self._caps = caps
        self._max_result_bytes = max_body_bytes - ENVELOPE_BYTES
        self._asks = asks
        self._client_name = secrets.token_hex(16)
        self._last: Json | None = None
        self._seconds_left = 0.0
        self._started: set[int] = set()
        self._asked: set[int] = set()
        self._calls: set[asyncio.Task[None]] = set()
        self._question: asyncio.Task[None] | None = None
        self._results: deque[Json] = deque()
        self._decisions: deque[Json] = deque()
        self._has_other_client = False

    async def drive(self, first: Coroutine[Any, Any, Json], is_new: bool) -> Json:
        """Takes the run to its end, or to a wait that this client cannot end."""
        try:
            result = await until(self._caller.aborted, self._answer_all(first))
        except Refusal as refusal:
            # Once anything has happened, the caller needs the record of it more than an exception.
            has_begun = self._started or (is_new and self._caller.run_id)
            if not has_begun:
                raise
            return self._caller.local_result(limited("crash", str(refusal)), self._last)
        return result or await self._cancel(ABORTED)

    async def resume(self, body: Json) -> Json:
        return await self._post("/resume", body)

    async def _post(self, action: str, body: Json) -> Json:
        """Repeats the request after a transient failure. Resuming and reserving allow that."""
        pauses = iter(RETRY_PAUSES)
        while True:
            try:
                reply: Json = await self._request("POST", action, body)
                return reply
            except Refusal as refusal:
                if not refusal.is_transient or (pause := next(pauses, None)) is None:
                    raise
                await asyncio.sleep(max(pause, refusal.retry_after))

    @property
    def _tasks(self) -> set[asyncio.Task[None]]:
        return {task for task in (*self._calls, self._question) if task and not task.done()}

    @property
    def _has_work(self) -> bool:
        return bool(self._tasks or self._results or self._decisions)

    async def _answer_all(self, first: Awaitable[Json]) -> Json:
        result = await first
        while result["status"] == "pending":
            self._caller.run_id, self._last = result["runId"], result
            # Until this client makes a call, the run's own clock is the one that counts.
            if not self._started:
                self._seconds_left = (self._caps["timeoutMs"] - result["stats"]["ms"]) / 1000
            since = time.monotonic()
            await self._start_calls(result)
            self._start_question(result)
            if not self._has_work and not self._has_other_client:
                break
            since += await self._wait_for_answers()
            if time.monotonic() - since >= self._seconds_left:
                message = f"The run took longer than {self._caps['timeoutMs']} ms (timeoutMs)"
                return await self._cancel(limited("timeout", message))
            result = await self._deliver()
            self._seconds_left -= time.monotonic() - since
        return result

    async def _start_calls(self, result: Json) -> None:
        waiting = [
            call
            for call in result["pending"]
            if call["kind"] == "call" and call["seq"] not in self._started
        ]
        for call in waiting:
            if call["fn"] not in self._caller.functions:
                raise BadDecision(f"the run needs the function {call['fn']}")
        wanted = waiting[: self._caps["maxConcurrentOps"] - len(self._calls)]
        body = {"client": self._client_name, "calls": [call["callId"] for call in wanted]}
        granted = set((await self._post("/reserve", body))["granted"] if wanted else ())
        self._has_other_client = len(granted) < len(wanted)
        for call in wanted:
            if call["callId"] in granted:
                self._started.add(call["seq"])
                task = self._caller.spawn(self._make(result["runId"], call))
                self._calls.add(task)
                task.add_done_callback(self._calls.discard)

    async def _make(self, run_id: str, call: Json) -> None:
        started_at = time.monotonic()
        outcome = await self._caller.call(run_id, call, self._seconds_left)
        # The server takes 0 for "unknown".
        ms = max(round((time.monotonic() - started_at) * 1000, 3), 0.001)
        head = {"callId": call["callId"], "ms": ms}
        if len(encode(head | outcome)) > self._max_result_bytes:
            message = f"the result is larger than the server takes ({self._max_result_bytes} bytes)"
            outcome = {"error": {"name": "RangeError", "message": message}}
        self._results.append(head | outcome)

    def _start_question(self, result: Json) -> None:
        calls = [
            call
            for call in result["pending"]
            if call["kind"] == "approval" and call["seq"] not in self._asked
        ]
        if self._asks and calls and self._question not in self._tasks:
            self._asked.update(call["seq"] for call in calls)
            self._question = self._caller.spawn(self._ask(calls))

    async def _ask(self, calls: list[Json]) -> None:
        withdrawn = asyncio.Event()
        seconds = self._caps["approvalTimeoutMs"] / 1000
        timer = asyncio.get_running_loop().call_later(seconds, withdrawn.set)
        try:
            self._decisions.extend(await self._caller.decide(calls, withdrawn))
        finally:
            timer.cancel()

    async def _wait_for_answers(self) -> float:
        """Returns the seconds for which the run's clock stood still, while a person was asked."""
        if self._results or self._decisions:
            return 0
        started_at = time.monotonic()
        is_asking = self._question in self._tasks
        timeout = None if is_asking else self._seconds_left
        if self._has_other_client:
            timeout = POLL_SECONDS
        if tasks := self._tasks:
            await asyncio.wait(tasks, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
        else:
            await asyncio.sleep(POLL_SECONDS)
        return time.monotonic() - started_at if is_asking else 0

    async def _deliver(self) -> Json:
        """Resumes with one message of decisions, and as many results as fit beside it."""
        decisions = self._decisions.popleft() if self._decisions else {}
        room = self._max_result_bytes + 3 - len(encode(decisions))
        results = []
        while self._results and (room := room - len(encode(self._results[0])) - 1) >= 0:
            results.append(self._results.popleft())
        try:
            return await self.resume({**decisions, "results": results})
        except Refusal as refusal:
            if not decisions or refusal.status != 409:
                raise
        # Someone else decided one of these calls first, and the first decision stands.
        self._asked.clear()
        self._decisions.clear()
        return await self.resume({"results": results})

    async def _cancel(self, outcome: Json) -> Json:
        waits_only_for_others = self._has_other_client and not self._has_work
        if self._caller.run_id and not waits_only_for_others:
            # If this fails, the run is left pending until it expires.
            with contextlib.suppress(Refusal, TimeoutError):
                await asyncio.wait_for(self._request("DELETE", "", None), CANCEL_SECONDS)
        return self._caller.local_result(outcome, self._last)
