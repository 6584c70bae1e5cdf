"""The engine for a `hutch serve`, which speaks docs/http.md."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Callable
from typing import Any
from urllib.parse import quote, urlencode

import httpx

from ._caller import Caller
from ._errors import (
    HutchError,
    InvalidConfig,
    InvalidRun,
    SandboxBusy,
    SandboxUnavailable,
    UnknownRun,
)
from ._remote_run import Refusal, RemoteRun
from ._types import Json, encode

# A run's reply takes as long as the run, so only connecting has a time limit.
_TIMEOUT = httpx.Timeout(None, connect=10)
# A header holds only ASCII, loses its outer spaces, and may be read without its quotes.
_HEADER_SAFE = "".join(chr(code) for code in range(0x21, 0x7F) if chr(code) not in '"%')

_ROUTES = {
    "describe": ("POST", "v1/types", None),
    "listRuns": ("GET", "v1/runs", None),
    "getRun": ("GET", "v1/runs", "runId"),
    "cancelRun": ("DELETE", "v1/runs", "runId"),
    "listGrants": ("GET", "v1/grants", None),
    "revokeGrants": ("DELETE", "v1/grants", "grant"),
    "listSessions": ("GET", "v1/sessions", None),
    "endSession": ("DELETE", "v1/sessions", "session"),
}


def _segment(name: str) -> str:
    """Dots are escaped too, since `..` would name another route."""
    if not name:
        raise UnknownRun("an empty name names nothing")
    return quote(name, safe="").replace(".", "%2E")


def _to_error(refusal: Refusal, invalid: type[HutchError]) -> HutchError:
    missing = invalid if invalid is InvalidConfig else UnknownRun
    other = invalid if 400 <= refusal.status < 500 else SandboxUnavailable
    errors = {404: missing, 429: SandboxBusy, 503: SandboxBusy}
    return errors.get(refusal.status, other)(str(refusal))


def _refusal_of(response: httpx.Response) -> Refusal:
    is_problem = response.headers.get("content-type", "").startswith("application/problem+json")
    detail = response.json()["detail"] if is_problem else f"HTTP status {response.status_code}"
    pause = response.headers.get("retry-after", "")
    return Refusal(response.status_code, detail, int(pause) if pause.isdigit() else 0)


async def _lines_of(response: httpx.Response) -> AsyncIterator[bytes]:
    """httpx's own lines also end at U+2028, which a JSON string may hold."""
    line = bytearray()
    async for chunk in response.aiter_bytes():
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            yield bytes(line + piece)
            line.clear()
        line += rest


async def _read_events(response: httpx.Response, caller: Caller) -> Any:
    name = b""
    async for line in _lines_of(response):
        key, _, value = line.partition(b": ")
        if key == b"event":
            name = value
        elif key == b"data":
            data = json.loads(value)
            if name == b"result":
                return data
            if name == b"error":
                raise Refusal(data["status"], data["detail"])
            if name in (b"log", b"call"):
                caller.notify("log" if name == b"log" else "callEnded", data)
    raise Refusal(Refusal.NO_ANSWER, "the server's stream ended early")


class HttpEngine:
    def __init__(self, url: object, token: object, caps: Json) -> None:
        if not isinstance(url, str) or not re.match(r"https?://[^/@\s]+(/|$)", url):
            raise InvalidConfig("url must be an http or https URL, without a password")
        if token is not None and not (isinstance(token, str) and re.fullmatch("[!-~]+", token)):
            raise InvalidConfig("token must be ASCII text, without spaces")
        self._client = httpx.AsyncClient(
            base_url=url,
            headers={"authorization": f"Bearer {token}"} if token else {},
            timeout=_TIMEOUT,
            limits=httpx.Limits(max_connections=None),
        )
        self._caps = caps
        self._status: Json = {}
        self._runs: dict[asyncio.Task[Json], Caller] = {}

    async def open(self) -> None:
        if not self._status:
            try:
                self._status = await self._request("GET", "v1/status")
            except Refusal as refusal:
                raise _to_error(refusal, InvalidConfig) from None

    async def query(self, method: str, params: Json, invalid: type[HutchError]) -> Any:
        params = await self._without_tenant(params)
        verb, path, key = _ROUTES[method]
        try:
            if method == "describe":
                return {"declarations": await self._request(verb, path, params)}
            path += f"/{_segment(params[key])}" if key else f"?{urlencode(params)}"
            return await self._request(verb, path)
        except Refusal as refusal:
            raise _to_error(refusal, invalid) from None

    async def run(
        self, method: str, params: Json, invalid: type[HutchError], caller: Caller
    ) -> Json:
        body = await self._without_tenant(params)
        mode = body.pop("approval", None)
        if (mode == "pause" or caller.has_predicates) and not self._status["approve"]:
            raise InvalidRun("a function as `approval` needs a token that may approve")
        caps = self._caps | body.get("caps", {})
        lowered = {
            key: min(most, caps.get(key, most)) for key, most in self._status["caps"].items()
        }
        run = RemoteRun(
            self._requester(caller), caller, lowered, self._status["maxBodyBytes"], mode == "pause"
        )
        if method == "run":
            key = body.pop("idempotencyKey", None)
            body |= {"caps": caps, "approval": "deny" if mode == "deny" else "later"}
            first = self._request("POST", "v1/runs", body, caller, key)
        else:
            first = run.resume({k: v for k, v in body.items() if k not in ("runId", "functions")})
        task = asyncio.create_task(run.drive(first, is_new=method == "run"))
        self._runs[task] = caller
        task.add_done_callback(self._runs.pop)
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            caller.aborted.set()
            raise
        except Refusal as refusal:
            raise _to_error(refusal, invalid) from None

    async def close(self) -> None:
        for caller in self._runs.values():
            caller.aborted.set()
        await asyncio.gather(*self._runs, return_exceptions=True)
        await self._client.aclose()

    async def _without_tenant(self, params: Json) -> Json:
        """On a server the token sets the tenant. To ignore another would mix two users' runs."""
        await self.open()
        if "tenant" in params and params["tenant"] != self._status.get("tenant"):
            raise InvalidRun(f'this token is not of the tenant "{params["tenant"]}"')
        return {key: value for key, value in params.items() if key != "tenant"}

    def _requester(self, caller: Caller) -> Callable[[str, str, Json | None], Any]:
        return lambda verb, action, body: self._request(
            verb,
            f"v1/runs/{_segment(caller.run_id or '')}{action}",
            body,
            caller if action == "/resume" else None,
        )

    async def _request(
        self,
        verb: str,
        path: str,
        body: Json | None = None,
        caller: Caller | None = None,
        idempotency_key: str | None = None,
    ) -> Any:
        """The reply's JSON or text, after passing its events to `caller`. Raises Refusal."""
        headers = {} if body is None else {"content-type": "application/json"}
        if caller and caller.events:
            headers["accept"] = "text/event-stream"
        if idempotency_key is not None:
            headers["idempotency-key"] = quote(idempotency_key, safe=_HEADER_SAFE)
        content = None if body is None else encode(body)
        try:
            async with self._client.stream(verb, path, content=content, headers=headers) as reply:
                kind = reply.headers.get("content-type", "")
                if caller and not caller.run_id and "location" in reply.headers:
                    caller.run_id = reply.headers["location"].rpartition("/")[2]
                if caller and kind.startswith("text/event-stream"):
                    return await _read_events(reply, caller)
                await reply.aread()
                if not reply.is_success:
                    raise _refusal_of(reply)
                return reply.text if path == "v1/types" else reply.json()
        except httpx.HTTPError as error:
            raise Refusal(Refusal.NO_ANSWER, f"the server did not answer: {error!r}") from error
        except (ValueError, RecursionError) as error:
            raise Refusal(Refusal.UNREADABLE, f"Python cannot read the reply: {error}") from error
