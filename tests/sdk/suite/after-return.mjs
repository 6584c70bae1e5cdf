// Work that a program started and did not await.
import { shop, valueOf } from './support.mjs';

const never = () => new Promise(() => {});
const textsOf = ({ logs }) => logs.map(({ text }) => text);

export default {
  async 'goes on after the return, and the value is read at the end'({ sandbox, assert }) {
    const code = `const saved = [];
      [1, 2].forEach(async (id) => saved.push(await save(await find(id))));
      return saved`;
    const functions = { find: async (id) => id * 10, save: async (row) => row + 1 };
    const result = await sandbox.run({ code, functions });
    assert.deepEqual([result.value, result.dropped], [[11, 21], undefined]);
  },

  async 'fails the run if it rejects, at the line of its call'({ sandbox, assert }) {
    const functions = { save: () => Promise.reject(new Error('disk is full')) };
    const code = '[1].forEach(async () => {\n await save() }); return "saved"';
    const { status, error } = await sandbox.run({ code, functions });
    assert.deepEqual([status, error.message, error.line], ['error', 'disk is full', 2]);
  },

  async 'does not fail the run if its rejection is handled'(t) {
    const functions = { save: () => Promise.reject(new Error('disk is full')) };
    t.assert.equal(await valueOf(t, 'save().catch(() => {}); return 1', functions), 1);
  },

  async 'may outlast the quiet time while calls settle, or a person decides'({ sandbox, assert }) {
    const after = (ms, value) => new Promise((resolve) => setTimeout(resolve, ms, value));
    const { functions, cancelled } = shop();
    const [asked, chained] = await Promise.all([
      sandbox.run({
        code: 'orders.cancel({ id: 1 }).then(console.log); return 1',
        functions,
        approval: { mode: 'pause', onApproval: () => after(2300, 'approve') },
      }),
      sandbox.run({
        code: '(async () => { for (let n = 0; n < 8; n++) await step(); console.log("end") })(); return 1',
        functions: { step: () => after(300) },
      }),
    ]);
    assert.deepEqual([textsOf(asked), cancelled, textsOf(chained)], [['gone 1'], [1], ['end']]);
  },

  async 'goes on after a resume'({ sandbox, assert }) {
    const { functions, cancelled } = shop();
    const code = 'orders.cancel({ id: 1 }).then(() => orders.list()).then(console.log); return 7';
    const { runId, pending } = await sandbox.run({ code, functions, approval: { mode: 'later' } });
    const result = await sandbox.resume(runId, { functions, approve: [pending[0].callId] });
    assert.deepEqual([result.value, cancelled, textsOf(result)], [7, [1], ['[ 1, 2, 3 ]']]);
  },

  async 'stays under the caps'({ sandbox, assert }) {
    const code = '(async () => { for (;;) await poll() })(); return 1';
    const poll = () => new Promise((resolve) => setTimeout(resolve, 20));
    const counted = await sandbox.run({ code, functions: { poll }, caps: { maxOps: 3 } });
    const timed = await sandbox.run({ code, functions: { poll }, caps: { timeoutMs: 1000 } });
    assert.deepEqual([counted.limit, timed.limit], ['ops', 'timeout']);
  },

  async 'a program with no value waits for its one-shot timers'({ sandbox, assert }) {
    const code = 'setTimeout(() => setImmediate(console.log, "late"), 20)';
    const result = await sandbox.run({ code });
    assert.deepEqual([result.status, textsOf(result), result.dropped], ['ok', ['late'], undefined]);
    const thrown = await sandbox.run({ code: 'setTimeout(() => { throw new Error("late") }, 1)' });
    assert.equal(thrown.error.message, 'late');
  },

  async 'a timer that is not waited for is named, unless it is unref’d'({ sandbox, assert }) {
    for (const [code, dropped] of [
      ['setTimeout(() => {}, 9000); return 1', ['a timer of 9000 ms, which had not fired']],
      ['setTimeout(() => {}, 1e9);', ['a timer of 1000000000 ms, which had not fired']],
      ['setInterval(() => {}, 9000);', ['an interval timer of 9000 ms']],
      ['setTimeout(() => console.log("no"), 9000).unref();', undefined],
      ['clearTimeout(setTimeout(() => {}, 9000));', undefined],
    ]) {
      const result = await sandbox.run({ code });
      assert.deepEqual([result.status, result.dropped, result.logs], ['ok', dropped, []], code);
    }
  },

  async 'a model is told what was dropped'({ hutch, sandbox, assert }) {
    const result = await sandbox.run({ code: 'setInterval(() => {}, 50); return new Date(0)' });
    assert.deepEqual(hutch.toToolOutput(result).dropped, ['an interval timer of 50 ms']);
  },

  async 'timers that go on until the time is up are dropped then'({ sandbox, assert }) {
    const code = '(function again() { setTimeout(again, 100) })();';
    const { status, dropped } = await sandbox.run({ code, caps: { timeoutMs: 1000 } });
    assert.deepEqual([status, dropped], ['ok', ['a timer of 100 ms, which had not fired']]);
  },
};

/** Not for a server: there the SDK waits for its own functions until the run's time is up. */
export const stalledWork = {
  async 'is named if its calls stop settling, even while an interval fires'({ sandbox, assert }) {
    const code = 'setInterval(() => {}, 50);\nfind().then(save); return 1';
    const result = await sandbox.run({ code, functions: { find: never, save() {} } });
    assert.deepEqual([result.value, result.calls.map((call) => call.unfinished)], [1, [true]]);
    assert.deepEqual(result.dropped, [
      'whatever was to follow find (line 2), which had not answered',
      'an interval timer of 50 ms',
    ]);
  },
};
