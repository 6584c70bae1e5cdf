// One refund agent on each framework, with the real package and a scripted model. Each has a
// `takeTurn({ sandbox, code, refund, state?, answers? })`, which gives the program's `output`, or the
// calls that it `asked` about with the framework's `state` as text. A refund over 100 needs approval.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import readline from 'node:readline';
import test from 'node:test';
import { Scratch, childrenOf, program } from '../../support/hutch.mjs';
import { openSandbox } from '../support.mjs';

const YES = { approved: true };
const no = (reason) => ({ approved: false, reason });
const refunds = (...amounts) => amounts.map((amount) => ['refund', { amount }]);

/** Takes a turn in a new process, and then kills that and its hutch. */
async function takeTurnAndDie(scratch, turn) {
  scratch.write('turn.json', turn);
  const child = scratch.start([path.join(import.meta.dirname, 'one-turn.mjs')], {
    command: process.execPath,
    env: { HUTCH_BIN: program },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  for await (const line of readline.createInterface(child.stdout)) {
    for (const pid of [...childrenOf(child.pid), child.pid]) process.kill(pid, 'SIGKILL');
    await once(child, 'exit');
    return JSON.parse(line);
  }
  assert.fail('the agent printed nothing');
}

for (const [title, framework, settings] of [
  ['the AI SDK', 'ai'],
  ['the AI SDK, streaming', 'ai', { streams: true }],
  ['the OpenAI Agents SDK', 'openai'],
  ['LangChain with LangGraph', 'langchain'],
]) {
  test(title, async (t) => {
    const { takeTurn } = await import(`./${framework}.mjs`);
    const sandbox = await openSandbox(t);
    function agent(code) {
      const sent = [];
      const refund = ({ amount }) => sent.push(amount) && `sent ${amount}`;
      const turn = ({ state } = {}, ...answers) =>
        takeTurn({ sandbox, code, refund, ...settings, ...(state && { state, answers }) });
      return { sent, turn };
    }

    await t.test('a large refund waits across a kill, and is sent once', async (t) => {
      const scratch = new Scratch(t);
      const sent = () => fs.readFileSync(scratch.path('refunds'), 'utf8');
      const code =
        'return [await tools.refund({ amount: 5 }), await tools.refund({ amount: 500 })]';
      const { asked, state } = await takeTurnAndDie(scratch, { framework, code, ...settings });
      assert.deepEqual([asked, sent()], [refunds(500), '5\n']);
      const { output } = await takeTurnAndDie(scratch, {
        framework,
        code,
        state,
        answers: [YES],
        ...settings,
      });
      assert.deepEqual(
        [output, sent()],
        [{ ok: true, result: ['sent 5', 'sent 500'] }, '5\n500\n'],
      );
    });

    await t.test(
      'each wait is asked about, and an answer given twice covers no later call',
      async () => {
        const { sent, turn } = agent(
          'for (const amount of [200, 300, 400]) await tools.refund({ amount })',
        );
        const first = await turn();
        await turn(first, YES);
        const second = await turn(first, YES);
        assert.deepEqual([first.asked, second.asked, sent], [refunds(200), refunds(300), [200]]);
        const third = await turn(second, YES);
        assert.deepEqual([third.asked, sent], [refunds(400), [200, 300]]);
        assert.deepEqual([(await turn(third, YES)).output.ok, sent], [true, [200, 300, 400]]);
      },
    );

    await t.test(
      'calls made together are decided singly, and the program gets each reason',
      async () => {
        const { sent, turn } = agent(`return Promise.all([200, 1, 300, 400, 500].map((amount) =>
        tools.refund({ amount }).catch((error) => error.reason)))`);
        const waiting = await turn();
        assert.deepEqual(waiting.asked, refunds(200, 300, 400, 500));
        const { output } = await turn(waiting, no('too much'), YES, no('wrong order'), YES);
        assert.deepEqual(output.result, [
          'too much',
          'sent 1',
          'sent 300',
          'wrong order',
          'sent 500',
        ]);
        assert.deepEqual(sent.sort(), [1, 300, 500]);
      },
    );

    await t.test('nobody is asked about input that the schema refuses', async () => {
      const { turn } = agent(
        'return tools.refund({ amount: "lots" }).catch((error) => error.code)',
      );
      assert.equal((await turn()).output.result, 'INVALID_INPUT');
    });
  });
}
