"""Runs and host functions. A test with `sandbox` or `options` runs over rpc and over HTTP."""

import asyncio
import contextvars
import functools
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import date
from pathlib import Path
from typing import Annotated

import pytest
from pydantic import BaseModel, Field

import hutch
from conftest import TOKENS, eventually, serve


class Order(BaseModel):
    id: int
    due: date


class StoredOrder(Order):
    card: str


def find(due: date, limit: Annotated[int, Field(gt=0, description="How many.")] = 1) -> list[Order]:
    """The orders of a day."""
    return [StoredOrder(id=id, due=due, card="4111") for id in range(limit)]


def echo(value, /):
    return value


def test_annotations_declare_check_and_convert(sandbox):
    functions = {"orders.find": find}
    types = sandbox.describe(functions)
    for part in ("The orders of a day.", "due: string", "limit?: number", "How many.", "Order[]>"):
        assert part in types
    result = sandbox.run("orders.find({ due: input })", input=date(2030, 1, 2), functions=functions)
    assert result.value == [{"id": 0, "due": "2030-01-02"}]
    assert [(call.fn, call.ok) for call in result.calls] == [("orders.find", True)]
    for bad in (
        "{ due: 'soon' }",
        "{ due: '2030-01-02', limit: 0 }",
        "{ due: '2030-01-02', x: 1 }",
    ):
        code = f"orders.find({bad}).catch((e) => e.code)"
        assert sandbox.run(code, functions=functions).value == "INVALID_INPUT"


def test_signatures_of_every_shape(sandbox):
    def reserved(json: int, _id: int, *, schema: int = 3):
        return json + _id + schema

    def who(call: hutch.Call):
        return [call.context, call.tenant, call.call_id == f"{call.run_id}-3"]

    functions = {"reserved": reserved, "echo": echo, "who": who, "one": functools.partial(echo, 1)}
    code = "[await reserved({ json: 1, _id: 2 }), await echo([1]), await who(), await one()]"
    result = sandbox.run(code, functions=functions, context="signed in", tenant="ada")
    assert result.value == [6, [1], ["signed in", "ada", True], 1]


def test_text_and_numbers_are_exact(sandbox):
    given = ["é😀\u2028\x85", 2**70, 0.1, {"$": None}]
    result = sandbox.run("echo(input)", input=given, functions=[echo], on_log=print)
    assert result.value == given
    assert sandbox.run("console.log(input); input", input="\ud83d").value == "\ud83d"
    assert sandbox.run("throw new Error(input)", input="a\ud83d").error.message[0] == "a"
    assert sandbox.run("nan()", functions={"nan": lambda: [float("nan")]}).value == [None]


def test_a_value_that_python_cannot_read_fails_only_its_run(sandbox):
    huge = "10n ** 5000n"
    for code in (huge, f"echo({huge})"):
        try:
            assert sandbox.run(code, functions=[echo]).limit == "crash"
        except hutch.SandboxUnavailable as error:
            assert "cannot read" in str(error)
    assert sandbox.run("1").value == 1


def test_an_exception_reaches_the_guest_without_its_stack(sandbox):
    class Gone(Exception):
        code = "E_GONE"

    def fail():
        raise Gone("no such order")

    functions = {"fail": fail, "quit": lambda: sys.exit("bye"), "odd": lambda: object()}
    code = "fail().catch((e) => [e.name, e.message, e.code, e.stack.includes('.py')])"
    assert sandbox.run(code, functions=functions).value == [
        "Gone",
        "no such order",
        "E_GONE",
        False,
    ]
    assert sandbox.run("quit()", functions=functions).error.message == "bye"
    assert "serialize" in sandbox.run("odd()", functions=functions).error.message


def test_plain_functions_overlap_and_may_use_the_sandbox(sandbox):
    barrier = threading.Barrier(8)

    def meet():
        barrier.wait(30)
        return sandbox.run("1").value

    assert (
        sandbox.run("Promise.all(Array(8).fill().map(() => meet()))", functions=[meet]).value
        == [1] * 8
    )


def test_threads_share_a_sandbox(sandbox):
    with ThreadPoolExecutor(8) as threads:
        results = threads.map(
            lambda n: sandbox.run("echo(input)", input=n, functions=[echo]), range(24)
        )
    assert [result.value for result in results] == list(range(24))


def test_listeners_get_each_event_once_and_in_order(sandbox):
    logs, calls = [], []

    def on_log(entry):
        logs.append(entry.text)
        raise ValueError("a listener's fault")

    code = "for (const n of [1, 2, 3]) console.log(await echo(n))"
    result = sandbox.run(code, functions=[echo], on_log=on_log, on_call=calls.append)
    assert logs == [entry.text for entry in result.logs] == ["1", "2", "3"]
    assert [call.input for call in calls] == [1, 2, 3]


def test_caps(options):
    released = threading.Event()

    def hang(call: hutch.Call):
        if call.signal.wait(30):
            released.set()

    with hutch.Sandbox(**options, caps={"max_ops": 1}) as sandbox:
        assert sandbox.run("await echo(1); echo(2)", functions=[echo]).limit == "ops"
        assert sandbox.run("for (;;);", caps={"busy_ms": 20}).limit == "busy"
        result = sandbox.run("hang()", functions=[hang], caps={"timeout_ms": 1000})
        assert (result.limit, result.calls[0].unfinished) == ("timeout", True)
        assert released.wait(30)


def test_a_signal_aborts_the_run_and_its_calls(sandbox):
    stop = hutch.AbortSignal()

    def hang(call: hutch.Call):
        stop.abort()
        call.signal.wait(30)

    result = sandbox.run("hang()", functions=[hang], signal=stop)
    assert result.status == sandbox.runs.get(result.run_id).status == "aborted"
    assert sandbox.run("hang()", functions=[hang], signal=stop).calls == []


def test_asyncio_functions_run_on_the_callers_loop_with_its_variables(options):
    user = contextvars.ContextVar("user")
    sandbox = hutch.AsyncSandbox(**options)

    async def main(name):
        loop = asyncio.get_running_loop()
        user.set(name)

        async def here():
            return asyncio.get_running_loop() is loop and user.get()

        functions = {"here": here, "plain": lambda: user.get()}
        return (await sandbox.run("[await here(), await plain()]", functions=functions)).value

    assert [asyncio.run(main(name)) for name in "ab"] == [["a", "a"], ["b", "b"]]
    asyncio.run(sandbox.close())


def test_cancelling_a_task_aborts_its_run(options):
    async def main():
        began, cancelled = asyncio.Queue(), asyncio.Event()

        async def hang(call: hutch.Call):
            began.put_nowait(call.run_id)
            try:
                await asyncio.Event().wait()
            finally:
                cancelled.set()

        async with hutch.AsyncSandbox(**options) as sandbox, asyncio.timeout(30):
            task = asyncio.create_task(sandbox.run("hang()", functions=[hang]))
            run_id = await began.get()
            task.cancel()
            await cancelled.wait()
            while (await sandbox.runs.get(run_id)).status != "aborted":
                pass
            assert task.cancelled()

    asyncio.run(main())


def test_closing_aborts_the_runs(sandbox):
    def close(call: hutch.Call):
        threading.Thread(target=sandbox.close).start()
        call.signal.wait(30)

    assert sandbox.run("sdk.close()", functions=[close]).status == "aborted"
    with pytest.raises(hutch.SandboxUnavailable, match="closed"):
        sandbox.run("1")


def test_retry_and_idempotency_key(sandbox):
    sent, read = [], []
    functions = {
        "send": lambda: sent.append(1),
        "read": hutch.function(lambda: read.append(1), read_only=True),
    }
    failed = sandbox.run("await read(); await send(); oops", functions=functions)
    assert "retryOf" in hutch.to_tool_output(failed)["advice"]
    code = "await read(); await send(); 1"
    retried = sandbox.run(code, functions=functions, retry_of=failed.run_id)
    assert hutch.to_tool_output(retried)["calls"] == [{"fn": "send", "outcome": "replayed"}]
    assert (sent, read) == ([1], [1, 1])

    first, second = (sandbox.run(code, functions=functions, idempotency_key=' "é') for _ in "12")
    assert (first.run_id, sent) == (second.run_id, [1, 1])
    with pytest.raises(hutch.InvalidRun):
        sandbox.run("2", idempotency_key=' "é')


def test_sessions(sandbox):
    with sandbox.session("..", tenant="ada") as session:
        session.run("const rows = [1, 2, 3]")
        assert session.run("rows.length").value == 3
        assert [(s.name, s.runs) for s in sandbox.sessions.list(tenant="ada")] == [("..", 2)]
    assert sandbox.sessions.list(tenant="ada") == []
    assert not sandbox.sessions.end("..", tenant="ada")


def test_tenants_do_not_see_each_other(local):
    run_id = local.run("await echo(1); oops", functions=[echo], tenant="ada").run_id
    assert local.runs.get(run_id, tenant="ada").code == "await echo(1); oops"
    assert local.runs.list(tenant="bob").runs == []
    with pytest.raises(hutch.UnknownRun):
        local.run("1", retry_of=run_id, tenant="bob")
    for misspelt in ({"tenant": None}, {"tenant": ""}, {"tennant": "ada"}):
        with pytest.raises(hutch.InvalidRun, match="tenant"):
            local.run("1", **misspelt)


def test_bad_options_name_their_cause(local):
    def traced(function):
        return functools.wraps(function)(lambda: function())

    hidden = traced(hutch.function(lambda: 1, name="pay", approval=True))
    for error, cause, act in [
        (hutch.InvalidConfig, "url", lambda: hutch.Sandbox(url=None)),
        (hutch.InvalidConfig, "timeoutMs", lambda: hutch.Sandbox(caps={"timeoutMs": 1})),
        (hutch.InvalidConfig, "requier", lambda: hutch.Sandbox(approval={"requier": ["*"]})),
        (hutch.InvalidConfig, "not both", lambda: hutch.Sandbox(config_file="a", locale="de")),
        (hutch.SandboxUnavailable, "missing", lambda: hutch.Sandbox(program="./missing")),
        (hutch.SandboxUnavailable, "status 1", lambda: hutch.Sandbox(program="false")),
        (hutch.InvalidRun, "approval", lambda: local.run("1", approval="all")),
        (hutch.InvalidRun, "JSON", lambda: local.run("1", input=object())),
        (hutch.InvalidFunction, "aproval", lambda: hutch.function(echo, aproval=True)),
        (hutch.InvalidFunction, "args", lambda: hutch.function(lambda *args: 1)),
        (hutch.InvalidFunction, "lambda", lambda: local.describe([lambda: 1])),
        (hutch.InvalidFunction, "two functions", lambda: local.describe([echo, echo])),
        (hutch.InvalidFunction, "above", lambda: local.describe({"pay": hidden})),
    ]:
        with pytest.raises(error, match=cause):
            act()


def test_the_next_run_restarts_a_dead_child():
    script = 'echo $$ > pid; exec "$HUTCH_BIN" "$@"'

    def kill(call: hutch.Call):
        os.kill(int(Path("pid").read_text()), signal.SIGKILL)
        call.signal.wait(30)

    with hutch.Sandbox(program=["sh", "-c", script, "sh"]) as sandbox:
        result = sandbox.run("kill()", functions=[kill])
        assert (result.limit, result.calls[0].unfinished) == ("crash", True)
        assert sandbox.run("1").value == 1


def test_ctrl_c_ends_one_run_and_a_fork_does_not_hold_up_closing():
    script = """if True:
        import os, signal, hutch

        def interrupt(call: hutch.Call):
            os.killpg(0, signal.SIGINT)
            call.signal.wait()

        reader, writer = os.pipe()
        with hutch.Sandbox() as sandbox:
            try:
                sandbox.run("interrupt()", functions=[interrupt])
            except KeyboardInterrupt:
                print(sandbox.run("'alive'").value, flush=True)
            if os.fork() == 0:
                os.close(writer)
                try:
                    sandbox.run("1")
                except hutch.SandboxUnavailable as error:
                    print(error, flush=True)
                os.read(reader, 1)
                os._exit(0)
    """
    output = subprocess.check_output(
        [sys.executable, "-c", script], start_new_session=True, timeout=60
    )
    assert output.startswith(b"alive\na sandbox does not survive a fork")


def test_a_run_outlasts_a_restart_of_its_server():
    with serve() as (options, server), hutch.Sandbox(**options) as sandbox, ExitStack() as later:

        def restart():
            server.kill()
            server.wait()
            port = options["url"].rpartition(":")[2]
            threading.Thread(target=later.enter_context, args=[serve(port)]).start()
            return "made once"

        assert sandbox.run("restart()", functions=[restart]).value == "made once"


def test_what_differs_on_a_server():
    with serve(http={"audit": "off", "maxBodyBytes": 65536}) as (options, _):
        with pytest.raises(hutch.InvalidConfig):
            hutch.Sandbox(**options | {"token": "wrong"})
        with hutch.Sandbox(**options | {"token": TOKENS[1]["token"]}) as sandbox:
            with pytest.raises(hutch.InvalidRun, match="tenant"):
                sandbox.run("1", tenant="bob")
            with pytest.raises(hutch.InvalidRun, match="may approve"):
                sandbox.run("1", approval=lambda _: "approve")
            code = """Promise.all([40000, 40000, 70000].map((size) =>
                text({ size }).then((s) => s.length, (e) => e.name)))"""
            result = sandbox.run(code, functions={"text": lambda size: "x" * size})
            assert result.value == [40000, 40000, "RangeError"]


def test_two_clients_make_a_call_once():
    sent, may_end = [], threading.Event()
    send = hutch.function(lambda: sent.append(1) or may_end.wait(30), name="send", approval=True)
    with serve() as (options, _), hutch.Sandbox(**options) as sandbox, ThreadPoolExecutor() as pool:
        waiting = sandbox.run("send()", functions=[send], approval="later")
        answer = {"approve": [waiting.pending[0].call_id], "functions": [send]}
        resumes = [pool.submit(sandbox.resume, waiting.run_id, **answer) for _ in range(3)]
        eventually(lambda: sent)
        may_end.set()
        assert ([each.result().value for each in resumes], sent) == ([True] * 3, [1])
