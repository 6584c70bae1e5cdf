"""The methods of a sandbox, as coroutines of the background loop. _sandbox.py has their faces."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Protocol, TypedDict, Unpack

from pydantic.alias_generators import to_camel

from ._approvals import fit_reason
from ._caller import ABORTED, Caller, CallerOptions, until
from ._errors import (
    BadDecision,
    HutchError,
    InvalidConfig,
    InvalidFunction,
    InvalidRun,
    SandboxUnavailable,
    UnknownRun,
    check_keys,
)
from ._functions import Functions, define_functions, specs_of
from ._rpc import RpcEngine, find_program
from ._threads import watch
from ._types import (
    Caps,
    Grant,
    Json,
    PendingCall,
    RunPage,
    RunRecord,
    RunResult,
    Scope,
    SessionSummary,
    Status,
    encode,
    without_none,
)


class SandboxOptions(TypedDict, total=False):
    url: str
    """The address of a `hutch serve`. Only `token` and `caps` may go with it."""
    token: str | None
    program: str | os.PathLike[str] | Sequence[str]
    """The hutch program, or a whole command that runs it."""
    config_file: str | os.PathLike[str]
    """In place of the sections below, which hold what those of a config file hold."""
    caps: Caps
    pool: Mapping[str, Any]
    mcp_servers: Mapping[str, Any]
    apis: Mapping[str, Any]
    approval: Mapping[str, Any]
    network: Mapping[str, Any]
    workspace: Mapping[str, Any]
    modules: Mapping[str, Any]
    store: str | os.PathLike[str] | Mapping[str, Any]
    time_zone: str
    locale: str


class TenantOption(TypedDict, total=False):
    tenant: str


class RunOptions(CallerOptions, total=False):
    input: Any
    caps: Caps | None
    retry_of: str | None
    """A failed run's id. Its effects are answered from the record, and its reads are sent again."""
    idempotency_key: str | None
    """A repeat with the same key starts nothing, and gets the first run's outcome."""
    session: str | None
    """Runs that give the same name share their top-level variables."""
    time_zone: str | None
    locale: str | None


class Decisions(TypedDict, total=False):
    approve: Sequence[str]
    """The `call_id`s of pending calls."""
    scope: Scope
    reject: Sequence[str]
    reason: str | None
    stop: bool


class ResumeOptions(CallerOptions, Decisions):
    pass


class Engine(Protocol):
    """Carries the methods of docs/rpc.md. `invalid` is the exception for a fault in a request."""

    async def open(self) -> object: ...
    async def close(self) -> None: ...
    async def query(self, method: str, params: Json, invalid: type[HutchError]) -> Any: ...
    async def run(
        self, method: str, params: Json, invalid: type[HutchError], caller: Caller
    ) -> Json: ...


def _camel_caps(caps: Mapping[str, object], invalid: type[HutchError]) -> Json:
    check_keys(caps, Caps.__annotations__, invalid, "caps")
    for name, cap in caps.items():
        if not isinstance(cap, int) or isinstance(cap, bool):
            raise invalid(f"{name} must be a whole number")
    return {to_camel(name): cap for name, cap in caps.items()}


def _check_json(value: object, invalid: type[HutchError], what: str) -> None:
    try:
        encode(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise invalid(f"{what} cannot be written as JSON: {error}") from error


def _new_engine(options: SandboxOptions) -> Engine:
    check_keys(options, SandboxOptions.__annotations__, InvalidConfig, "a sandbox")
    caps = _camel_caps(options.get("caps", {}), InvalidConfig)
    # Even `url=None`, so that a missing setting fails and runs nothing locally.
    if "url" in options or "token" in options:
        check_keys(options, ("url", "token", "caps"), InvalidConfig, "a sandbox on a server")
        from ._http import HttpEngine  # httpx is slow to import.

        return HttpEngine(options.get("url"), options.get("token"), caps)
    program = options.get("program") or find_program()
    command = [os.fspath(program)] if isinstance(program, str | os.PathLike) else [*program]
    config = {
        to_camel(name): caps if name == "caps" else section
        for name, section in options.items()
        if name not in ("program", "config_file")
    }
    _check_json(config, InvalidConfig, "the config")
    if "config_file" not in options:
        return RpcEngine([*command, "rpc"], config)
    if config:
        raise InvalidConfig("give either config_file or the sections, not both")
    return RpcEngine([*command, "rpc", "--config", os.fspath(options["config_file"])], None)


def _tenant_of(options: Mapping[str, object], known: type = TenantOption) -> Json:
    """Checks the options' keys. hutch would read None as no tenant, which has every folder."""
    check_keys(options, known.__annotations__, InvalidRun, "the options")
    if "tenant" not in options:
        return {}
    if not isinstance(options["tenant"], str) or not options["tenant"]:
        raise InvalidRun("tenant must be a string, and not empty. For no tenant, leave it out")
    return {"tenant": options["tenant"]}


class Client:
    def __init__(self, options: SandboxOptions) -> None:
        self._engine = _new_engine(options)
        self._pid = os.getpid()
        self._is_closed = False

    async def open(self) -> None:
        await self._live_engine().open()

    async def close(self) -> None:
        """Ends the runs as aborted, and stops the workers and the servers."""
        self._is_closed = True
        if self._pid == os.getpid():
            await self._engine.close()

    async def describe(self, functions: Functions = (), **options: Unpack[TenantOption]) -> str:
        """TypeScript declarations of all that a run with these functions can call."""
        params = {"functions": specs_of(define_functions(functions)), **_tenant_of(options)}
        reply = await self._live_engine().query("describe", params, InvalidFunction)
        return str(reply["declarations"])

    async def run(self, code: str, **options: Unpack[RunOptions]) -> RunResult:
        """Gives a result whatever the guest does. It raises only if the run cannot begin."""
        params = _tenant_of(options, RunOptions) | without_none(
            code=code,
            input=options.get("input"),
            caps=_camel_caps(options.get("caps") or {}, InvalidRun),
            retryOf=options.get("retry_of"),
            idempotencyKey=options.get("idempotency_key"),
            session=options.get("session"),
            timeZone=options.get("time_zone"),
            locale=options.get("locale"),
        )
        if params.get("idempotencyKey") == "":
            raise InvalidRun("idempotency_key cannot be empty")
        return await self._drive("run", params, options)

    async def resume(self, run_id: str, **options: Unpack[ResumeOptions]) -> RunResult:
        """Continues a pending run, even one from another process. It is safe to repeat."""
        params = _tenant_of(options, ResumeOptions) | without_none(
            runId=run_id,
            approve=options.get("approve"),
            scope=options.get("scope"),
            reject=options.get("reject"),
            reason=fit_reason(options.get("reason")),
            stop=options.get("stop"),
        )
        return await self._drive("resume", params, options)

    async def list_runs(
        self,
        *,
        status: Status | None = None,
        limit: int | None = None,
        after: str | None = None,
        **options: Unpack[TenantOption],
    ) -> RunPage:
        """Newest first. `after` takes the `next` of the page before."""
        page = await self._query("listRuns", options, status=status, limit=limit, after=after)
        return RunPage.model_validate(page)

    async def get_run(self, run_id: str, **options: Unpack[TenantOption]) -> RunRecord:
        """The run's result so far, with its code and input."""
        return RunRecord.model_validate(await self._query("getRun", options, runId=run_id))

    async def cancel_run(self, run_id: str, **options: Unpack[TenantOption]) -> RunRecord:
        """Ends the run as aborted. The status "running" means that it will stop shortly."""
        return RunRecord.model_validate(await self._query("cancelRun", options, runId=run_id))

    async def list_grants(self, **options: Unpack[TenantOption]) -> list[Grant]:
        """The approvals that have the scope "always"."""
        reply = await self._query("listGrants", options)
        return [Grant.model_validate(each) for each in reply["grants"]]

    async def revoke_grants(self, which: str, **options: Unpack[TenantOption]) -> list[Grant]:
        """`which` is a grant's id, a function's name or "*". Gives those that were revoked."""
        try:
            reply = await self._query("revokeGrants", options, grant=which)
        except UnknownRun:
            return []
        return [Grant.model_validate(each) for each in reply["grants"]]

    async def list_sessions(self, **options: Unpack[TenantOption]) -> list[SessionSummary]:
        reply = await self._query("listSessions", options)
        return [SessionSummary.model_validate(each) for each in reply["sessions"]]

    async def end_session(self, name: str, **options: Unpack[TenantOption]) -> bool:
        """Whether there was such a session."""
        try:
            await self._query("endSession", options, session=name)
        except UnknownRun:
            return False
        return True

    def _live_engine(self) -> Engine:
        if self._is_closed:
            raise SandboxUnavailable("the sandbox is closed")
        if self._pid != os.getpid():
            raise SandboxUnavailable("a sandbox does not survive a fork: make one in each process")
        return self._engine

    async def _query(self, method: str, options: TenantOption, **params: object) -> Any:
        given = _tenant_of(options) | without_none(**params)
        return await self._live_engine().query(method, given, InvalidRun)

    async def _drive(self, method: str, params: Json, options: CallerOptions) -> RunResult:
        """Takes a run to its end, or to a wait that only a person can end."""
        _check_json(params, InvalidRun, "the request")
        with watch(options.get("signal")) as aborted:
            caller = Caller(options, aborted, params.get("runId"))
            mode = caller.mode("deny" if method == "run" else None)
            params |= without_none(functions=specs_of(caller.functions), approval=mode)
            if aborted.is_set():
                return RunResult.model_validate(caller.local_result(ABORTED))
            try:
                invalid = InvalidRun if method == "run" else BadDecision
                result = await self._live_engine().run(method, params, invalid, caller)
                while decisions := await self._decide_without_person(caller, result):
                    shared = {key: params[key] for key in ("tenant", "functions") if key in params}
                    again = shared | decisions | {"runId": result["runId"], "approval": "later"}
                    result = await self._live_engine().run("resume", again, BadDecision, caller)
                await caller.flush_notices()
            finally:
                caller.cancel_tasks()
        return RunResult.model_validate(result)

    async def _decide_without_person(self, caller: Caller, result: Json) -> Json:
        if result["status"] != "pending":
            return {}
        caller.run_id = result["runId"]
        calls = [PendingCall.model_validate(each) for each in result["pending"]]
        if not (found := await until(caller.aborted, caller.precheck(calls))):
            return {}
        approve, invalid = found
        return without_none(approve=approve or None, invalid=invalid or None)
