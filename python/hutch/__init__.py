"""Runs a model's JavaScript or TypeScript in a sandbox, with your Python functions as its API."""

from ._approvals import ApprovalRequest, Approve, Decision, Reject
from ._code_tool import CodeTool, CodeToolOptions
from ._errors import (
    BadDecision,
    HutchError,
    InvalidConfig,
    InvalidFunction,
    InvalidRun,
    SandboxBusy,
    SandboxUnavailable,
    UnknownRun,
)
from ._functions import Call, Function, Functions, define_functions, function
from ._sandbox import AsyncSandbox, AsyncSession, Sandbox, Session
from ._threads import AbortSignal
from ._tool_output import ToolOutput, to_tool_output
from ._types import (
    CallRecord,
    Caps,
    Grant,
    LogEntry,
    PendingCall,
    RunError,
    RunPage,
    RunRecord,
    RunResult,
    RunStats,
    RunSummary,
    SessionSummary,
)

__all__ = [
    "AbortSignal",
    "ApprovalRequest",
    "Approve",
    "AsyncSandbox",
    "AsyncSession",
    "BadDecision",
    "Call",
    "CallRecord",
    "Caps",
    "CodeTool",
    "CodeToolOptions",
    "Decision",
    "Function",
    "Functions",
    "Grant",
    "HutchError",
    "InvalidConfig",
    "InvalidFunction",
    "InvalidRun",
    "LogEntry",
    "PendingCall",
    "Reject",
    "RunError",
    "RunPage",
    "RunRecord",
    "RunResult",
    "RunStats",
    "RunSummary",
    "Sandbox",
    "SandboxBusy",
    "SandboxUnavailable",
    "Session",
    "SessionSummary",
    "ToolOutput",
    "UnknownRun",
    "define_functions",
    "function",
    "to_tool_output",
]
