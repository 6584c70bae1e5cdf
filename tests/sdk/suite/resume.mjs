import { shop } from './support.mjs';

const code = `const [a, b] = await orders.list();
  const cancel = (id) => orders.cancel({ id, at: new Date(0) }).catch((error) => error.name);
  return new Set(await Promise.all([cancel(a), cancel(b)]))`;
const approval = { mode: 'later' };

export default {
  async 'later leaves the run pending, and resume is safe to repeat'({ sandbox, assert }) {
    const { cancelled, functions } = shop();
    const { status, runId, pending } = await sandbox.run({ code, functions, approval });
    assert.deepEqual(
      [status, pending[1].input, cancelled],
      ['pending', { id: 2, at: new Date(0) }, []],
    );

    const answers = { approve: [pending[0].callId], reject: [pending[1].callId], functions };
    const results = await Promise.all([
      sandbox.resume(runId, answers),
      sandbox.resume(runId, answers),
    ]);
    for (const result of [...results, await sandbox.resume(runId, answers)]) {
      assert.deepEqual(
        [result.error, result.value],
        [undefined, new Set(['gone 1', 'ApprovalRejected'])],
      );
    }
    assert.deepEqual(cancelled, [1]);
    await assert.rejects(sandbox.resume(runId, { approve: answers.reject, functions }), {
      name: 'BadDecision',
    });
  },

  async 'resume refuses an unknown run, and a call of another'({ sandbox, assert }) {
    const { functions } = shop();
    const [first, second] = await Promise.all(
      [1, 2].map(() => sandbox.run({ code, functions, approval })),
    );
    await assert.rejects(sandbox.resume('0'.repeat(20), { functions }), { name: 'UnknownRun' });
    const approve = [second.pending[0].callId];
    await assert.rejects(sandbox.resume(first.runId, { approve, functions }), {
      name: 'BadDecision',
    });
  },

  async 'a retry does not repeat what succeeded'({ sandbox, assert }) {
    let sent = 0;
    const functions = { send: { durable: true, call: () => ({ at: new Date(++sent) }) } };
    const failed = await sandbox.run({ code: 'return (await send("hi")).at.oops()', functions });
    const fixed = 'return (await send("hi")).at.getTime()';
    const retry = await sandbox.run({ code: fixed, functions, retryOf: failed.runId });
    assert.deepEqual(
      [failed.status, retry.value, retry.calls[0].decision, sent],
      ['error', 1, 'replayed', 1],
    );
  },
};
