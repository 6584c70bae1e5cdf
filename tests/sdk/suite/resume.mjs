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

  async 'a pending run goes on from where it was, a batch at a time'({ sandbox, assert }) {
    const { cancelled, functions } = shop();
    const code =
      'const id = Math.random(); await orders.cancel({ id }); await orders.cancel({ id }); id';
    let result = await sandbox.run({ code, functions, approval });
    for (let round = 0; round < 2; round++) {
      const [call] = result.pending;
      call.input.id = 'changed by the caller';
      result = await sandbox.resume(result.runId, { approve: [call.callId], functions });
    }
    assert.deepEqual(cancelled, [result.value, result.value]);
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

  async 'a resume that lacks a waiting function is refused, and the run keeps waiting'({
    sandbox,
    assert,
  }) {
    const { cancelled, functions } = shop();
    const { runId, pending } = await sandbox.run({
      code: 'orders.cancel({ id: 1 })',
      functions,
      approval,
    });
    const approve = [pending[0].callId];
    await assert.rejects(sandbox.resume(runId, { approve }), {
      name: 'BadDecision',
      message: /orders.cancel/,
    });
    assert.deepEqual(
      [(await sandbox.resume(runId, { approve, functions })).value, cancelled],
      ['gone 1', [1]],
    );
  },

  async "a call's time is its function's, without the wait for a resume"({ sandbox, assert }) {
    const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
    const functions = { work: { approval: true, call: () => pause(50) } };
    const began = performance.now();
    const { runId, pending } = await sandbox.run({ code: 'await work()', functions, approval });
    await pause(200);
    const { calls, stats } = await sandbox.resume(runId, {
      approve: [pending[0].callId],
      functions,
    });
    const most = performance.now() - began - 190;
    for (const ms of [calls[0].ms, stats.ms]) assert.ok(ms >= 45 && ms <= most, `${ms} of ${most}`);
  },
};

/** Not for a server, which keeps the functions with which a run began. */
export const newFunctions = {
  async 'a gate that only the resume has holds too'({ sandbox, assert }) {
    const functions = { first: { approval: true, call() {} }, second() {} };
    const code = 'await first(); await second()';
    const { runId, pending } = await sandbox.run({ code, functions, approval });
    functions.second = functions.first;
    const options = { approve: [pending[0].callId], functions, approval };
    assert.equal((await sandbox.resume(runId, options)).pending[0].fn, 'second');
  },
};
