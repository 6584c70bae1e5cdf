// What a decision covers beyond its call, and what a rejection can say.
import { shop, valueOf } from './support.mjs';

const later = { mode: 'later' };
const idsOf = ({ pending }) => pending.map(({ callId }) => callId);
const LOOP = 'for (const id of [1, 2, 3]) await orders.cancel({ id }); return "done"';
const TOGETHER = `return Promise.all([1, 2, 3, 4].map((id) =>
  orders.cancel({ id }).catch((error) => error.reason ?? error.name)))`;

/** Answers each question with the next of `answers`. `asked` lists the calls. */
function answering(...answers) {
  const asked = [];
  const onApproval = ({ display }) => answers[asked.push(display) - 1];
  return { asked, approval: { mode: 'pause', onApproval } };
}

export default {
  async 'a resume with the scope run covers one function, in one run'({ sandbox, assert }) {
    const { cancelled, functions } = shop();
    functions['orders.ship'] = { approval: true, call() {} };
    const code = 'for (const id of [1, 2, 3]) await orders.cancel({ id }); await orders.ship()';
    const first = await sandbox.run({ code, functions, approval: later });
    const decisions = { approve: idsOf(first), scope: 'run' };
    const second = await sandbox.resume(first.runId, { ...decisions, functions, approval: later });
    assert.deepEqual([cancelled, second.pending[0].fn], [[1, 2, 3], 'orders.ship']);
    assert.equal((await sandbox.run({ code, functions, approval: later })).status, 'pending');
  },

  async 'a scope covers the calls that wait already, but not a rejected one'({ sandbox, assert }) {
    const { functions } = shop();
    const waiting = await sandbox.run({ code: TOGETHER, functions, approval: later });
    const [approve, reject] = idsOf(waiting).map((id) => [id]);
    const decisions = { approve, scope: 'run', reject, reason: 'not that one' };
    const { value } = await sandbox.resume(waiting.runId, { ...decisions, functions });
    assert.deepEqual(value, ['gone 1', 'not that one', 'gone 3', 'gone 4']);
  },

  async 'onApproval is not asked about what its scope has covered'(t) {
    const loop = answering({ decision: 'approve', scope: 'run' });
    t.assert.equal(await valueOf(t, LOOP, shop().functions, { approval: loop.approval }), 'done');
    t.assert.equal(loop.asked.length, 1);

    const { asked, approval } = answering(
      { decision: 'reject', reason: 'first' },
      { decision: 'reject', reason: 'second' },
      { decision: 'approve', scope: 'connection' },
    );
    const value = await valueOf(t, TOGETHER, shop().functions, { approval });
    t.assert.deepEqual([value, asked.length], [['first', 'second', 'gone 3', 'gone 4'], 3]);
  },

  async 'an unknown scope approves nothing, and a long reason is cut'(t) {
    const { approval } = answering(
      { decision: 'approve', scope: 'forever' },
      { decision: 'reject', reason: 'é'.repeat(1500) },
      { decision: 'approve' },
      { decision: 'yes' },
    );
    const [unknown, ...rest] = await valueOf(t, TOGETHER, shop().functions, { approval });
    t.assert.match(unknown, /scope must be one of call, run/);
    t.assert.deepEqual(rest, ['é'.repeat(1000), 'gone 3', 'ApprovalRejected']);
  },

  async 'the scope always holds for later runs, until the schema changes'({ sandbox, assert }) {
    const run = (approval, input) =>
      sandbox.run({
        code: 'await granted.send({})',
        functions: { 'granted.send': { approval: true, input, call() {} } },
        approval,
      });
    const { approval } = answering({ decision: 'approve', scope: 'always' });
    assert.equal((await run(approval)).status, 'ok');
    assert.equal((await run()).status, 'ok');
    assert.equal((await run(later, { type: 'object' })).status, 'pending');
  },

  async 'a rejection can stop the run, which then sends nothing'({ sandbox, assert }) {
    const { cancelled, functions } = shop();
    const stop = { reason: 'enough', stop: true };
    const { asked, approval } = answering('approve', { decision: 'reject', ...stop });
    const paused = await sandbox.run({ code: TOGETHER, functions, approval });
    const waiting = await sandbox.run({ code: TOGETHER, functions, approval: later });
    const [approve, reject] = idsOf(waiting).map((id) => [id]);
    const resumed = await sandbox.resume(waiting.runId, { approve, reject, ...stop, functions });
    for (const { status, error } of [paused, resumed]) {
      assert.deepEqual(
        [status, error.name, error.message],
        [
          'aborted',
          'ApprovalRejected',
          'A person rejected orders.cancel, and stopped the run: enough',
        ],
      );
    }
    assert.deepEqual([asked.length, cancelled], [2, []]);
  },

  async 'a resume with a malformed decision changes nothing'({ sandbox, assert }) {
    const { cancelled, functions } = shop();
    const waiting = await sandbox.run({ code: LOOP, functions, approval: later });
    const ids = idsOf(waiting);
    for (const [decisions, message] of [
      [{ approve: ids, scope: 'forever' }, /scope/],
      [{ reject: ids, reason: 'x'.repeat(2001) }, /2000 bytes/],
      [{ reject: ids, stop: 'yes' }, /stop/],
      [{ approve: ids, stop: true }, /stop needs a call in reject/],
      [{ approve: ids, reject: ids }, /two different answers/],
    ]) {
      const resumed = sandbox.resume(waiting.runId, { ...decisions, functions });
      await assert.rejects(resumed, { name: 'BadDecision', message });
    }
    assert.deepEqual(idsOf(await sandbox.resume(waiting.runId, { functions })), ids);
    assert.deepEqual(cancelled, []);
  },
};
