"""Each framework's own approval, with the real packages."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import hutch
import refund_agent
from refund_agent import TURNS, Turn


def refunds(*amounts):
    return [["refund", {"amount": amount}] for amount in amounts]


def take_turn_and_die(*arguments):
    command = [sys.executable, refund_agent.__file__]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as agent:
        print(json.dumps(arguments), file=agent.stdin, flush=True)
        turn = Turn(**json.loads(agent.stdout.readline()))
        lists = Path(f"/proc/{agent.pid}/task").glob("*/children")
        children = [int(pid) for each in lists for pid in each.read_text().split()]
        assert children
        for pid in (*children, agent.pid):
            os.kill(pid, signal.SIGKILL)
    return turn


@pytest.mark.parametrize("framework", ["openai", "langchain"])
def test_a_large_refund_waits_across_a_kill_and_is_sent_once(framework):
    programs = ["[await tools.refund({ amount: 5 }), await tools.refund({ amount: 500 })]"]
    first = take_turn_and_die(framework, programs, None, [])
    assert (first.asked, Path("refunds").read_text()) == (refunds(500), "5\n")
    second = take_turn_and_die(framework, programs, first.state, [True])
    assert second.outputs == [{"ok": True, "result": ["sent 5", "sent 500"]}]
    assert Path("refunds").read_text() == "5\n500\n"


@pytest.fixture(params=TURNS)
def agent(request, local):
    def start(*programs):
        sent = []

        def turn(last=None, *answers):
            send = lambda amount: sent.append(amount) or amount  # noqa: E731
            return TURNS[request.param](local, programs, send, last and last.state, answers)

        return sent, turn

    return start


def test_each_wait_is_asked_about_and_a_repeated_answer_covers_no_later_call(agent):
    sent, turn = agent("for (const amount of [200, 300, 400]) await tools.refund({ amount })")
    first = turn()
    turn(first, True)
    second = turn(first, True)
    assert (first.asked, second.asked, sent) == (refunds(200), refunds(300), [200])
    third = turn(second, True)
    assert (third.asked, sent) == (refunds(400), [200, 300])
    assert (turn(third, True).outputs[0]["ok"], sent) == (True, [200, 300, 400])


def test_calls_made_together_are_decided_singly(agent):
    sent, turn = agent(
        "Promise.all([200, 1, 300].map((amount) => tools.refund({ amount }).catch((e) => e.name)))"
    )
    first = turn()
    assert first.asked == refunds(200, 300)
    assert turn(first, False, True).outputs[0]["result"] == ["ApprovalRejected", 1, 300]
    assert sent == [1, 300]


def test_many_programs_of_one_turn_keep_their_own_answers(agent):
    amounts = range(101, 111)
    sent, turn = agent(*(f"tools.refund({{ amount: {n} }}).catch(() => 0)" for n in amounts))
    first = turn()
    last = turn(first, *(arguments["amount"] % 2 for _, arguments in first.asked))
    assert [output["result"] for output in last.outputs] == [n * (n % 2) for n in amounts]
    assert sorted(sent) == list(amounts[::2])


@pytest.mark.parametrize("framework", TURNS)
def test_a_gated_call_that_is_no_tool_is_asked_about_as_sandbox_call(framework):
    Path("work").mkdir()
    programs = ["await require('node:fs/promises').writeFile('note', 'hello')"]
    config = {"workspace": {"root": "work"}, "approval": {"require": ["node:fs.writeFile"]}}
    with hutch.Sandbox(**config) as sandbox:
        first = TURNS[framework](sandbox, programs, None, None, [])
        [(name, arguments)] = first.asked
        assert (name, arguments["fn"]) == ("sandbox_call", "node:fs.writeFile")
        assert not list(Path("work").rglob("note"))
        TURNS[framework](sandbox, programs, None, first.state, [True])
    assert [file.read_text() for file in Path("work").rglob("note")] == ["hello"]
