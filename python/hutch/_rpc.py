"""The engine for a local hutch: a child process that speaks docs/rpc.md."""

import asyncio
import contextlib
import itertools
import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ._caller import Caller, limited
from ._errors import HutchError, InvalidConfig, SandboxBusy, SandboxUnavailable, UnknownRun
from ._types import Json, encode

PROTOCOL = 1
MAX_MESSAGE_BYTES = 2**30
# After this, SIGTERM tells hutch to end. A fork of this process may be holding its stdin open.
CLOSE_SECONDS = 1

_INVALID, _BUSY, _MISSING, _CONFLICT = -32602, -32001, -32002, -32003
_REQUEST_ID = re.compile(rb'"id":(\d+),"result"|"params":\{"run":(\d+)')


def find_program() -> str:
    packaged = Path(__file__).parent / "_programs/bin/hutch"
    return os.environ.get("HUTCH_BIN") or (str(packaged) if packaged.exists() else "hutch")


class _NoReply(SandboxUnavailable):
    """A request was sent, and its outcome cannot be known."""


@dataclass
class _Request:
    reply: asyncio.Future[Json]
    caller: Caller | None
    questions: dict[int, asyncio.Event] = field(default_factory=dict)
    """By `seq`, what withdraws the question about each gated call."""


class _Child:
    """One `hutch rpc` process."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self._process = process
        self._stdin = process.stdin
        self._ids = itertools.count(1)
        self._requests: dict[int, _Request] = {}
        self._calls: dict[int, asyncio.Task[None]] = {}
        self.reading = asyncio.create_task(self._read(process.stdout))

    async def request(
        self, method: str, params: Json, invalid: type[HutchError], caller: Caller | None = None
    ) -> Any:
        """`invalid` is the exception for a fault in the request itself."""
        id = next(self._ids)
        self._send(id=id, method=method, params=params)
        request = self._requests[id] = _Request(asyncio.get_running_loop().create_future(), caller)
        watcher = asyncio.create_task(self._cancel_at(caller.aborted, id)) if caller else None
        try:
            reply = await request.reply
        except (asyncio.CancelledError, _NoReply):
            if caller:
                self._send(method="cancel", params={"run": id})
            raise
        finally:
            del self._requests[id]
            if watcher:
                watcher.cancel()
        if "error" not in reply:
            return reply["result"]
        missing = invalid if invalid is InvalidConfig else UnknownRun
        errors = {_INVALID: invalid, _CONFLICT: invalid, _BUSY: SandboxBusy, _MISSING: missing}
        raise errors.get(reply["error"]["code"], SandboxUnavailable)(reply["error"]["message"])

    async def close(self) -> None:
        """hutch aborts its runs, sends their results and exits."""
        self._stdin.close()
        _, still_open = await asyncio.wait([self.reading], timeout=CLOSE_SECONDS)
        if still_open and self._process.returncode is None:
            self._process.terminate()
        await asyncio.shield(self.reading)

    def _send(self, **message: object) -> None:
        line = encode({"jsonrpc": "2.0", **message}) + b"\n"
        if not self._stdin.is_closing():
            self._stdin.write(line)

    async def _cancel_at(self, aborted: asyncio.Event, run: int) -> None:
        await aborted.wait()
        self._send(method="cancel", params={"run": run})

    def _fail(self, id: int, message: str) -> None:
        if (request := self._requests.get(id)) and not request.reply.done():
            request.reply.set_exception(_NoReply(message))

    async def _read(self, stdout: asyncio.StreamReader) -> None:
        try:
            while (line := await stdout.readline()).endswith(b"\n"):
                try:
                    self._receive(json.loads(line))
                except (ValueError, RecursionError) as error:
                    # One guest's endless integer or deep value must not end the other runs.
                    if found := _REQUEST_ID.search(line[:200]):
                        self._fail(int(found[1] or found[2]), f"Python cannot read it: {error}")
            await self._process.wait()
        finally:
            self._stdin.close()
            for id in self._requests:
                self._fail(id, f"the hutch program ended, with status {self._process.returncode}")

    def _receive(self, message: Json) -> None:
        method, params = message.get("method"), message.get("params", {})
        if method is None:
            if (request := self._requests.get(message["id"])) and not request.reply.done():
                request.reply.set_result(message)
        elif method == "cancelCall":
            if call := self._calls.get(params["id"]):
                call.cancel()
        elif (request := self._requests.get(params.get("run"))) and request.caller:
            self._receive_for_run(request, request.caller, message)

    def _receive_for_run(self, request: _Request, caller: Caller, message: Json) -> None:
        method, params = message["method"], message["params"]
        if method == "call":
            id = message["id"]
            self._calls[id] = caller.spawn(self._answer(caller, id, params))
            self._calls[id].add_done_callback(lambda _: self._calls.pop(id))
        elif method == "approval":
            withdrawn = asyncio.Event()
            request.questions.update({call["seq"]: withdrawn for call in params["calls"]})
            caller.spawn(self._ask(caller, params, withdrawn))
        elif method == "cancelApproval" and params["seq"] in request.questions:
            request.questions[params["seq"]].set()
        elif method in ("log", "callEnded"):
            caller.notify(method, params["log" if method == "log" else "call"])

    async def _answer(self, caller: Caller, id: int, params: Json) -> None:
        outcome = await caller.call(params["runId"], params, params["timeLeftMs"] / 1000)
        if error := outcome.get("error"):
            data = {key: error[key] for key in ("name", "code") if key in error}
            self._send(id=id, error={"code": -32000, "message": error["message"], "data": data})
        else:
            self._send(id=id, result=outcome)

    async def _ask(self, caller: Caller, params: Json, withdrawn: asyncio.Event) -> None:
        for decisions in await caller.decide(params["calls"], withdrawn):
            self._send(method="decide", params={"run": params["run"], **decisions})


class RpcEngine:
    """Starts the child when it is first needed, and again whenever it has died."""

    def __init__(self, command: list[str], config: Json | None) -> None:
        self._command = command
        self._initialize = {} if config is None else {"config": config}
        # Fixed, so that a restart reads relative paths as the first start did.
        self._folder = os.getcwd()
        self._starting = asyncio.Lock()
        self._child: _Child | None = None

    async def open(self) -> _Child:
        async with self._starting:
            if not self._child or self._child.reading.done():
                self._child = await self._start()
            return self._child

    async def query(self, method: str, params: Json, invalid: type[HutchError]) -> Any:
        return await (await self.open()).request(method, params, invalid)

    async def run(
        self, method: str, params: Json, invalid: type[HutchError], caller: Caller
    ) -> Json:
        child = await self.open()
        try:
            result: Json = await child.request(
                method, {**params, "events": caller.events}, invalid, caller
            )
        except _NoReply as error:
            return caller.local_result(limited("crash", str(error)))
        return result

    async def close(self) -> None:
        async with self._starting:
            if self._child:
                await self._child.close()

    async def _start(self) -> _Child:
        try:
            # In a session of its own, so that Ctrl-C ends one run and not the sandbox.
            process = await asyncio.create_subprocess_exec(
                *self._command,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                cwd=self._folder,
                limit=MAX_MESSAGE_BYTES,
                start_new_session=True,
            )
        except OSError as error:
            raise SandboxUnavailable(f"cannot start {self._command[0]}: {error}") from error
        child = _Child(process)
        async with contextlib.AsyncExitStack() as on_failure:
            on_failure.push_async_callback(child.close)
            protocol = (await child.request("initialize", self._initialize, InvalidConfig))[
                "protocol"
            ]
            if protocol != PROTOCOL:
                raise SandboxUnavailable(f"the hutch program speaks protocol {protocol}")
            on_failure.pop_all()
        return child
