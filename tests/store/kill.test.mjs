// Kills hutch with SIGKILL at seeded random points of a run with approvals and writes, and has a
// new process finish the run. A point is one of the run's messages, and a delay after it that may
// be anything from microseconds to several commits.
import assert from 'node:assert/strict';
import test from 'node:test';

import { MISSING, Shop, openStore } from './support.mjs';

const CODE = `
  await shop.list();
  await shop.note({ key: 'first', nonce: Math.random() });
  const paid = await Promise.all(['a', 'refused', 'b'].map((key) =>
    shop.pay({ key, at: Date.now() }).then(() => key, (error) => error.name)));
  await shop.list();
  for (let tries = 0; tries < 3; tries++) try { await shop.note({ key: 'second' }); break } catch {}
  await shop.pay({ key: 'last', id: crypto.randomUUID() });
  return paid;`;
const WRITES = ['a', 'b', 'first', 'last', 'second'];
/** A run to its end has at least this many messages from hutch. */
const MESSAGES = 16;

/** The linear congruential generator of Numerical Recipes. */
function seeded(state) {
  return () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
}

const stall = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
const verdictOn = (call) => (call.input.key === 'refused' ? 'rejected' : 'approved');

function decisions(calls) {
  const ids = (verdict) => calls.filter((c) => verdictOn(c) === verdict).map((c) => c.callId);
  return { approve: ids('approved'), reject: ids('rejected') };
}

/** Drives one run until its process is killed. Gives its id, and the decisions acknowledged. */
async function runUntilKilled(store, host, { mode, message, delayMs }) {
  const seen = { acknowledged: new Map() };
  const acknowledge = (call) => seen.acknowledged.set(call.seq, verdictOn(call));
  let count = 0;
  host.onMessage = ({ method, params }) => {
    seen.runId ??= params?.runId;
    if (method === 'callEnded' && params.call.decision) acknowledge(params.call);
    if (method === 'call' && params.fn === 'shop.pay') acknowledge(params);
    if (method === 'approval')
      host.send({ method: 'decide', params: { run: params.run, ...decisions(params.calls) } });
    // After our own reply to the message has gone.
    if (count++ === message) setImmediate(() => stall(delayMs) && host.kill());
  };
  const events = ['callEnded'];
  try {
    let result = await host.run(CODE, { approval: mode === 'pause' ? mode : 'later', events });
    while (result.status === 'pending') {
      if (mode === 'command') {
        assert.equal((await store.hutch('approve', '--yes', result.pending[0].callId)).status, 0);
        acknowledge(result.pending[0]);
      }
      result = await host.resume(result.runId, { ...decisions(result.pending), events });
    }
  } catch (error) {
    if (error.message !== 'hutch is gone') throw error;
  }
  await host.kill();
  return seen;
}

/** Finishes the run, checks it against what the shop saw, and says how it ended. */
async function recover(host, shop, { runId, acknowledged }) {
  const writes = () => shop.calls.filter((c) => c.runId === runId && c.fn !== 'shop.list');
  const before = writes().length;
  let result = await host.resume(runId).catch((error) => assert.equal(error.code, MISSING, error));
  if (!result) {
    assert.deepEqual([before, acknowledged.size], [0, 0], 'a run that had an effect is stored');
    return 'not stored';
  }
  for (const [seq, verdict] of acknowledged)
    assert.equal(result.calls[seq - 1].decision, verdict, `the decision on call ${seq} is kept`);
  while (result.status === 'pending') result = await host.resume(runId, decisions(result.pending));

  const keys = writes().map(({ input }) => input.key);
  assert.deepEqual([...new Set(keys)], keys, 'no write happens twice');
  assert.ok(!keys.includes('refused'));
  for (const { seq, input } of writes()) {
    const call = result.calls[seq - 1];
    assert.deepEqual(call.input, input);
    assert.ok(call.ok || call.unfinished, `call ${seq} is reported as done or as unknown`);
  }
  for (const call of result.calls.filter(({ ok, fn }) => ok && fn !== 'shop.list'))
    assert.ok(keys.includes(call.input.key), `call ${call.seq} was really made`);
  if (result.calls.some((call) => call.unfinished && call.fn !== 'shop.list')) {
    assert.equal(result.error.name, 'OutcomeUnknown');
    assert.equal(keys.length, before);
    return 'unknown';
  }
  assert.deepEqual(result.error ?? result.value, ['a', 'ApprovalRejected', 'b']);
  assert.deepEqual(keys.sort(), WRITES);
  return before < WRITES.length ? 'continued' : 'had ended';
}

for (const [kind, points] of [
  ['sqlite', 200],
  ['postgres', 40],
]) {
  test(`${kind}: SIGKILL at ${points} points repeats no write and loses no decision`, async (t) => {
    const [store, shop] = [await openStore(t, kind), new Shop()];
    const random = seeded(points);
    const endings = {};
    let host = store.start(shop);
    for (let i = 0; i < points; i++) {
      const point = {
        mode: ['later', 'pause', 'later', 'pause', 'command'][i % 5],
        message: Math.floor(random() * MESSAGES),
        delayMs: 0.02 * 400 ** random(),
      };
      const seen = await runUntilKilled(store, host, point);
      host = store.start(shop);
      const ending = await recover(host, shop, seen).catch((error) => {
        t.diagnostic(`at ${JSON.stringify(point)}`);
        throw error;
      });
      endings[ending] = (endings[ending] ?? 0) + 1;
    }
    t.diagnostic(JSON.stringify(endings));
    assert.ok(endings.unknown && endings.continued, 'the points fall both in and between writes');
  });
}
