"""A run result, reduced to the JSON that a model needs."""

import json
from typing import Any, TypedDict

from ._types import CallRecord, Json, RunResult

MAX_CHARS = 24_000
# Enough of a block for a model to see whether it should read `$content`.
UNREAD_CHARS = 2000

_RETRY_ADVICE = (
    "Either write a program for the rest of the work, or run the corrected program with this "
    "runId as retryOf: the calls that took effect are then not made again."
)
_CONFLICT_ADVICE = "Do not retry. Write a program for the rest of the work, without retryOf."


class ToolOutput(TypedDict, total=False):
    """A model reads it, so its keys are those of the Node SDK and the gateway."""

    ok: bool
    result: Any
    error: str
    advice: str
    runId: str
    calls: list[Json]
    logs: list[str]
    dropped: list[str]
    unread: list[str]
    pending: list[Json]
    """From a code tool: `{callId, fn, input, display, target?}` for each call that waits."""


def _well_formed(text: str) -> str:
    return text.encode(errors="replace").decode()


def to_text(value: object) -> str:
    return _well_formed(json.dumps(value, ensure_ascii=False, separators=(",", ":")))


def _cut(text: str, max_chars: int) -> str:
    note = f"\n[cut from {len(text)} characters: return less]" if len(text) > max_chars else ""
    return _well_formed(text[:max_chars]) + note


def _was_made(call: CallRecord) -> bool:
    return call.ok or call.unfinished


def _outcome_of(call: CallRecord) -> str:
    if not call.ok:
        return "unknown"
    return "replayed" if call.decision == "replayed" else "succeeded"


def _describe_outcome(result: RunResult, max_chars: int) -> ToolOutput:
    if result.status == "ok":
        text = to_text(result.value)
        shown = _cut(text, max_chars) if len(text) > max_chars else json.loads(text)
        return {"ok": True, "result": shown}
    if not (error := result.error):
        names = ", ".join(dict.fromkeys(call.fn for call in result.pending))
        text = f"The run waits for a person to approve {names}. Do not run it again."
        return {"ok": False, "error": text, "runId": result.run_id}
    place = f" (line {error.line})" if error.line else ""
    text = _cut(f"{error.name}: {error.message}{place}", max_chars)
    if error.name == "RetryConflict":
        return {"ok": False, "error": text, "advice": _CONFLICT_ADVICE}
    if result.status == "aborted" or not any(map(_was_made, result.calls)):
        return {"ok": False, "error": text, "runId": result.run_id}
    return {"ok": False, "error": text, "advice": _RETRY_ADVICE, "runId": result.run_id}


def _describe_block(fn: str, block: object) -> str:
    match block:
        case {"text": text} | {"resource": {"text": text}}:
            whole = str(text)
        case {"type": kind}:
            whole = f"[{kind}]"
        case _:
            whole = "[unknown]"
    shown = f"{whole[:UNREAD_CHARS]}…" if len(whole) > UNREAD_CHARS else whole
    return _well_formed(f"{fn} ($content): {shown}")


def to_tool_output(result: RunResult, *, max_chars: int = MAX_CHARS) -> ToolOutput:
    """What a model needs of a run result. The value, the error and the logs are each cut."""
    output = _describe_outcome(result, max_chars)
    calls = [{"fn": c.fn, "outcome": _outcome_of(c)} for c in result.calls if _was_made(c)]
    if calls := [call for call in calls if not output["ok"] or call["outcome"] == "replayed"]:
        output["calls"] = calls
    if lines := [e.text if e.level == "log" else f"[{e.level}] {e.text}" for e in result.logs]:
        whole = "\n".join(lines)
        parts = [whole] if len(whole) > max_chars else lines
        output["logs"] = [_cut(part, max_chars) for part in parts]
    if result.dropped:
        output["dropped"] = result.dropped
    if result.unread:
        output["unread"] = [
            _describe_block(each["fn"], block)
            for each in result.unread
            for block in each["content"]
        ]
    return output
