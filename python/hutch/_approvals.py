"""A person's answers about gated calls, and the messages that carry them to hutch."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from pydantic import InstanceOf

from ._threads import AbortSignal
from ._types import Json, PendingCall, Scope, without_none

MAX_REASON_BYTES = 2000


@dataclass(frozen=True)
class Approve:
    scope: Scope = "call"


@dataclass(frozen=True)
class Reject:
    reason: str | None = None
    """The program's `ApprovalRejected` has it."""
    stop: bool = False
    """Ends the run as aborted."""


class ApprovalRequest(PendingCall):
    batch: list[PendingCall]
    """The gated calls that are outstanding together. Each is asked about in turn."""
    signal: InstanceOf[AbortSignal]
    """Aborted once the answer is no longer wanted."""


Answer = Approve | Reject
Decision = Literal["approve", "reject"] | Answer
Approval = Literal["deny", "later"] | Callable[[ApprovalRequest], Decision | Awaitable[Decision]]


def read_answer(given: object) -> Answer:
    """Anything but a well-formed approval is a rejection."""
    if isinstance(given, Approve) and given.scope not in get_args(Scope):
        return Reject(f"the approval's scope must be one of {', '.join(get_args(Scope))}")
    if isinstance(given, Approve | Reject):
        return given
    return Approve() if isinstance(given, str) and given == "approve" else Reject()


def fit_reason(reason: object) -> str | None:
    """As much of a reason as hutch takes. A long one must not cost the rejection its effect."""
    if not isinstance(reason, str):
        return None
    return reason.encode(errors="replace")[:MAX_REASON_BYTES].decode(errors="ignore")


def to_messages(answers: Mapping[str, Answer]) -> list[Json]:
    """Groups answers by call id into messages, each of which has one scope or one reason.

    Rejections go first, since a scope would cover the calls that they name.
    """
    rejections: dict[str | None, list[str]] = {}
    approvals: dict[Scope, list[str]] = {}
    for call_id, answer in answers.items():
        if isinstance(answer, Approve):
            approvals.setdefault(answer.scope, []).append(call_id)
        elif answer.stop:
            return [without_none(reject=[call_id], reason=fit_reason(answer.reason), stop=True)]
        else:
            rejections.setdefault(fit_reason(answer.reason), []).append(call_id)
    rejecting = [without_none(reject=ids, reason=reason) for reason, ids in rejections.items()]
    return rejecting + [{"approve": ids, "scope": scope} for scope, ids in approvals.items()]
