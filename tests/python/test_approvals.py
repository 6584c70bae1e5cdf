"""Approvals, and the code tool for any framework."""

import pytest

import hutch
from hutch import Approve, Reject

TOGETHER = "Promise.all(input.map((amount) => refund({ amount }).catch((e) => e.reason ?? e.name)))"


def refunds(approval=True):
    sent = []

    @hutch.function(approval=approval)
    def refund(amount: int) -> int:
        sent.append(amount)
        return amount

    return sent, [refund]


def test_a_gated_call_is_denied_by_default(sandbox):
    sent, functions = refunds()
    result = sandbox.run("refund({ amount: 1 })", functions=functions)
    assert (result.error.name, sent) == ("ApprovalRejected", [])


def test_each_answer_of_a_person(sandbox):
    sent, functions = refunds()
    answers = {
        1: "approve",
        2: Reject("no"),
        3: True,
        4: Approve("for ever"),
        6: Reject("é" * 5000),
    }
    result = sandbox.run(
        TOGETHER,
        input=[1, 2, 3, 4, 5, 6],
        functions=functions,
        approval=lambda call: answers[call.input["amount"]],
    )
    assert result.value[:3] == [1, "no", "ApprovalRejected"]
    assert (result.value[4:], sent) == (["ApprovalRejected", "é" * 1000], [1])


def test_stop_sends_nothing_of_the_batch(sandbox):
    sent, functions = refunds()

    async def ask(call):
        return Reject(stop=True) if call.seq == call.batch[-1].seq else "approve"

    result = sandbox.run(TOGETHER, input=[1, 2], functions=functions, approval=ask)
    assert (result.status, sent) == ("aborted", [])


def test_an_unanswered_question_is_withdrawn(sandbox):
    sent, functions = refunds()
    result = sandbox.run(
        "refund({ amount: 1 })",
        functions=functions,
        approval=lambda call: call.signal.wait(30) and "approve",
        caps={"approval_timeout_ms": 50},
    )
    assert (result.error.name, sent) == ("ApprovalRejected", [])


def test_scopes_and_grants(sandbox):
    _, functions = refunds()
    asked = []
    run = {"input": [1, 2], "functions": functions, "tenant": "ada"}
    result = sandbox.run(
        TOGETHER, **run, approval=lambda call: asked.append(call) or Approve("always")
    )
    assert (result.value, [call.display for call in asked]) == ([1, 2], ['refund({"amount":1})'])
    assert sandbox.run(TOGETHER, **run).value == [1, 2]
    assert [grant.fn for grant in sandbox.grants.list(tenant="ada")] == ["refund"]
    assert [len(sandbox.grants.revoke("*", tenant="ada")) for _ in "12"] == [1, 0]
    assert sandbox.run(TOGETHER, **run).value != [1, 2]


def test_a_run_waits_and_another_sandbox_resumes_it(sandbox, options):
    sent, functions = refunds()
    waiting = sandbox.run(TOGETHER, input=[1, 2], functions=functions, approval="later")
    first, second = (call.call_id for call in waiting.pending)
    assert [run.run_id for run in sandbox.runs.list(status="pending").runs] == [waiting.run_id]
    with hutch.Sandbox(**options) as other:
        for _ in "12":
            result = other.resume(
                waiting.run_id, approve=[first], reject=[second], reason="no", functions=functions
            )
            assert (result.value, sent) == ([1, "no"], [1])
        with pytest.raises(hutch.BadDecision):
            other.resume(waiting.run_id, approve=[second], functions=functions)
        with pytest.raises(hutch.UnknownRun):
            other.resume("../status")
    waiting = sandbox.run(TOGETHER, input=[3], functions=functions, approval="later")
    assert sandbox.runs.cancel(waiting.run_id).status == "aborted"


@pytest.mark.parametrize("mode", ["deny", "later"])
def test_only_false_from_a_predicate_lets_a_call_through(sandbox, mode):
    sent, functions = refunds(lambda input, call: call.context[input["amount"]])
    verdicts = {1: False, 2: True, 3: None, 4: 0}
    result = sandbox.run(
        TOGETHER, input=[1, 2, 3, 4, 5], functions=functions, context=verdicts, approval=mode
    )
    assert sent == [1]
    assert [call.input["amount"] for call in result.pending] == [2, 3, 4, 5] * (mode == "later")


def test_a_predicate_cannot_waive_the_config():
    sent, functions = refunds(lambda *_: False)
    with hutch.Sandbox(approval={"require": ["refund"]}) as sandbox:
        result = sandbox.run(TOGETHER, input=[1], functions=functions, approval="later")
    assert (result.pending[0].required, sent) == (True, [])


def test_nobody_is_asked_about_input_that_pydantic_refuses(sandbox):
    loose = hutch.function(refunds()[1][0], input={})
    for approval in ("later", pytest.fail):
        code = "refund({ amount: 'all' }).catch((e) => e.code)"
        assert sandbox.run(code, functions=[loose], approval=approval).value == "INVALID_INPUT"


def test_the_display_shows_hidden_characters(local):
    say = hutch.function(lambda text: text, name="say", approval=True)
    text = "é\u202e\x7f\ufe0f\U000e0041\n"
    result = local.run("say({ text: input })", input=text, functions=[say], approval="later")
    assert result.pending[0].display == r'say({"text":"é\u202e\u007f\ufe0f\udb40\udc41\n"})'


def test_the_code_tool_waits_and_resumes_for_its_tenant_only(local):
    sent, functions = refunds()
    tool = hutch.CodeTool(local, functions=functions, tenant=lambda user: user["id"])
    assert "refund(" in tool.description
    output = tool.execute({"code": "refund({ amount: 5 })", "retryOf": ""}, context={"id": "ada"})
    approve = [output["pending"][0]["callId"]]
    with pytest.raises(hutch.UnknownRun):
        tool.resume(output["runId"], approve=approve, context={"id": "bob"})
    with pytest.raises(hutch.InvalidRun):
        tool.resume(output["runId"], approve=approve, context={"id": None})
    output = tool.resume(output["runId"], approve=approve, context={"id": "ada"})
    assert (output, sent) == ({"ok": True, "result": 5}, [5])


def test_a_code_tool_retries_only_the_runs_that_it_has_shown(local):
    _, functions = refunds(approval=False)
    mine, other = (hutch.CodeTool(local, functions=functions) for _ in "12")
    run_id = mine.execute({"code": "await refund({ amount: 1 }); oops"})["runId"]
    retry = {"code": "refund({ amount: 1 })", "retryOf": run_id}
    assert other.execute(retry)["error"].startswith("UnknownRun")
    assert mine.execute(retry)["calls"] == [{"fn": "refund", "outcome": "replayed"}]


def test_a_code_tool_keeps_a_session_and_cuts_its_output(local):
    tool = hutch.CodeTool(local, session=lambda chat: chat, max_chars=5)
    tool.execute({"code": "const text = 'x'.repeat(98)"}, context="one")
    output = tool.execute({"code": "console.warn(1); text"}, context="one")
    assert output["result"] == '"xxxx\n[cut from 100 characters: return less]'
    assert not tool.execute({"code": "text"}, context="two")["ok"]
