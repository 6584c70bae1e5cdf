"""The records that hutch sends, under Python's names, and the JSON in which they travel."""

import json
import re
import unicodedata
from datetime import datetime
from typing import Any, Literal, TypedDict

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel
from pydantic_core import to_jsonable_python

Json = dict[str, Any]
Scope = Literal["call", "run", "connection", "always"]
Status = Literal["ok", "error", "limit", "aborted", "pending", "running", "interrupted"]

# Unicode's default-ignorable characters that are neither controls nor unassigned.
_IGNORABLE = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)


def encode(value: object) -> bytes:
    """ASCII JSON, in which even half a surrogate pair survives."""
    return json.dumps(
        value, default=to_jsonable_python, allow_nan=False, separators=(",", ":")
    ).encode()


def without_none(**members: object) -> Json:
    return {key: value for key, value in members.items() if value is not None}


def _make_visible(character: str) -> str:
    category = unicodedata.category(character)
    is_hidden = category[0] == "C" or category in ("Zl", "Zp") or _IGNORABLE.match(character)
    return json.dumps(character)[1:-1].replace("\x7f", "\\u007f") if is_hidden else character


class Caps(TypedDict, total=False):
    """The limits of a run: see docs/commands.md."""

    timeout_ms: int
    busy_ms: int
    memory_mb: int
    max_ops: int
    max_file_ops: int
    max_input_bytes: int
    max_output_bytes: int
    max_concurrent_ops: int
    max_log_lines: int
    max_log_chars: int
    approval_timeout_ms: int


class _Record(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, frozen=True, defer_build=True
    )


class LogEntry(_Record):
    level: str
    text: str
    at: float
    """Milliseconds from the run's start."""


class CallRecord(_Record):
    seq: int
    fn: str
    input: Any = None
    ok: bool
    at: float = 0
    ms: float = 0
    decision: Literal["approved", "rejected", "deferred", "replayed"] | None = None
    error: str | None = None
    unfinished: bool = False
    """It was sent and never answered, so it may have taken effect."""
    input_cut: bool = False


class PendingCall(_Record):
    call_id: str
    seq: int
    fn: str
    input: Any = None
    kind: Literal["approval", "call"]
    target: str | None = None
    """The server or folder that the call would act on. Host functions have none."""
    required: bool = False
    """The config's `approval.require` matches it, so no approval of it outlasts the run."""

    @property
    def display(self) -> str:
        """The call as text for a person: its exact arguments, with hidden characters escaped."""
        arguments = json.dumps(self.input, ensure_ascii=False, separators=(",", ":"))
        return "".join(map(_make_visible, f"{self.fn}({arguments})"))


class RunError(_Record):
    name: str
    message: str
    line: int | None = None
    column: int | None = None
    stack: str | None = None


class RunStats(_Record):
    ms: float = 0
    cpu_ms: float = 0
    memory_bytes: int = 0
    ops_used: int = 0
    file_ops_used: int = 0
    logs_dropped: int = 0


class RunResult(_Record):
    """`status` says which of `value`, `error`, `limit` and `pending` are set."""

    run_id: str
    status: Status
    value: Any = None
    error: RunError | None = None
    limit: Literal["timeout", "busy", "memory", "ops", "input", "output", "crash"] | None = None
    pending: list[PendingCall] = []
    logs: list[LogEntry] = []
    calls: list[CallRecord] = []
    stats: RunStats = RunStats()
    dropped: list[str] = []
    """Work that the program started and that did not finish, each in words."""
    unread: list[Json] = []
    """`{fn, content}`: MCP content blocks that the program did not read."""


class RunSummary(_Record):
    run_id: str
    status: Status
    tenant: str | None = None
    created_at: datetime
    updated_at: datetime
    preview: str = ""


class RunRecord(RunResult, RunSummary):
    """A run's result so far. A `truncated` one has only its summary."""

    code: str | None = None
    input: Any = None
    truncated: bool = False


class RunPage(_Record):
    runs: list[RunSummary]
    next: str | None = None


class Grant(_Record):
    """An approval with the scope `always`."""

    id: str
    fn: str
    target: str | None = None
    tenant: str | None = None
    created_at: datetime


class SessionSummary(_Record):
    name: str
    tenant: str | None = None
    runs: int
    bytes: int
    created_at: datetime
    updated_at: datetime
    lost: str | None = None
