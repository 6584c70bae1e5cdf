// The client's own functions: who makes a call, how long it took, and what is known if nobody answers.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createSandbox } from 'hutch';
import { latch } from '../sdk/suite/support.mjs';
import { eventually } from '../support/hutch.mjs';
import { Postgres } from '../support/postgres.mjs';
import { assertProblem, callIds, serve } from '../support/serve.mjs';
import { serveShop, tokens } from './support.mjs';

async function open(t, { url }) {
  const sandbox = await createSandbox({ url, token: 'person-of-a' });
  t.after(() => sandbox.dispose());
  return sandbox;
}

async function newDatabase(t) {
  const postgres = await Postgres.create();
  t.after(() => postgres.remove());
  return postgres.newDatabase();
}

for (const kind of ['sqlite', 'postgres']) {
  test(`${kind}: of two SDKs on two replicas, one makes each call, and both get the outcome`, async (t) => {
    const config = { tokens, ...(kind === 'postgres' && { store: await newDatabase(t) }) };
    const first = await serve(t, config);
    const second = await serve(t, config, { scratch: first.scratch });
    const [made, called, answer] = [[], latch(), latch()];
    const functions = { pay: (n) => (made.push(n), called.resolve(), answer.then(() => n)) };
    const code = 'return [await pay(1), await pay(2)]';
    const { runId } = await first.as('agent-of-a').run(code, { functions: ['pay'] });
    const sandboxes = [await open(t, first), await open(t, second)];
    const results = [sandboxes[0].resume(runId, { functions })];
    await called;

    const replies = () => second.metric('hutch_http_responses_total{code="200"}');
    const untilItHasLooked = async () => {
      // Each reading is a reply too. The other three are a resume, a reservation and a resume.
      let goal = (await replies()) + 3;
      return () => eventually(async () => (await replies()) >= ++goal);
    };
    const leaving = new AbortController();
    let looked = await untilItHasLooked();
    const onlooker = sandboxes[1].resume(runId, { functions, signal: leaving.signal });
    await looked();
    leaving.abort();
    assert.equal((await onlooker).status, 'aborted');

    looked = await untilItHasLooked();
    results.push(sandboxes[1].resume(runId, { functions }));
    await looked();
    answer.resolve();
    for (const { value } of await Promise.all(results)) assert.deepEqual(value, [1, 2]);
    assert.deepEqual(made, [1, 2]);
    await Promise.all([first.stop(), second.stop()]);
  });
}

test('a call is reserved for one client, within its tenant', async (t) => {
  const { server, agent, stranger } = await serveShop(t);
  const code = 'await Promise.all([f(), f(), shop.cancel({})])';
  const waiting = await agent.run(code, { functions: ['f'] });
  const [one, two, gated] = callIds(waiting);
  const reserve = (client, ...calls) => agent.reserve(waiting.runId, client, calls);
  assert.deepEqual(await reserve('a', one, one), [one]);
  assert.deepEqual(await reserve('b', one, two), [two]);
  assert.deepEqual(await reserve('a', one, two), [one]);
  const { calls } = await agent.resume(waiting.runId, { results: { [one]: 1 } });
  assert.deepEqual([calls[0].ok, calls[1].unfinished, await reserve('a', one)], [true, true, []]);

  const path = `/v1/runs/${waiting.runId}/reserve`;
  for (const [body, detail] of [
    [{ calls: [] }, /client/],
    [{ client: 'x'.repeat(65), calls: [] }, /client/],
    [{ client: 'a' }, /calls/],
    [{ client: 'a', calls: [7] }, /callId/],
    [{ client: 'a', calls: [gated] }, /does not wait/],
    [{ client: 'a', calls: [], all: true }, /all/],
  ]) {
    assertProblem(await agent.post(path, body), 400, detail);
  }
  assertProblem(await stranger.post(path, { client: 'c', calls: [two] }), 404);
  await server.stop();
});

/** A run that waits for `f`, which a client has reserved and will never answer. */
async function abandon(agent, options) {
  // The reservation lasts as long as the run may, which on a busy machine must be longer.
  for (let timeoutMs = 250; ; timeoutMs *= 2) {
    const run = await agent.run('return f()', { functions: { f: options }, caps: { timeoutMs } });
    if (run.limit === 'timeout') continue;
    assert.deepEqual(await agent.reserve(run.runId, 'dead', callIds(run)), callIds(run));
    return run;
  }
}

test("a dead client's read goes to the next, and its write to nobody", async (t) => {
  const { server, agent } = await serveShop(t);
  const read = await abandon(agent, {});
  await eventually(async () => (await agent.reserve(read.runId, 'next', callIds(read))).length);

  const { runId } = await abandon(agent, { durable: true });
  const functions = { f: { durable: true, call: t.mock.fn() } };
  const sandbox = await open(t, server);
  const { error, calls } = await sandbox.resume(runId, { functions });
  assert.deepEqual([error.name, calls[0].unfinished], ['OutcomeUnknown', true]);
  assert.equal(functions.f.call.mock.callCount(), 0);
  await server.stop();
});

test("a call takes the time that its client gives, and the run's clock moves on", async (t) => {
  const server = await serve(t);
  const first = await server.run('await f(); await f()', { functions: ['f'] });
  const [callId] = callIds(first);
  for (const [more, detail] of [
    [{ ms: -1 }, /ms/],
    [{ ms: '1' }, /ms/],
    [{ ms: 1e300 }, /ms/],
    [{ vaule: 1 }, /vaule/],
    [{ callId: undefined }, /callId/],
  ]) {
    const results = [{ callId, ...more }];
    assertProblem(await server.post(`/v1/runs/${first.runId}/resume`, { results }), 400, detail);
  }
  const second = await server.resume(first.runId, { results: [{ callId, ms: 40_000 }] });
  const since = Date.now();
  await eventually(() => Date.now() - since > 50);
  const { calls, stats } = await server.resume(first.runId, { results: { [callIds(second)]: 1 } });
  assert.equal(calls[0].ms, 40_000);
  assert.ok(calls[1].ms >= 45, 'without a time, it took as long as the run waited');
  assert.ok(calls[1].at >= 40_000 && stats.ms >= 40_045);
  await server.stop();
});

test('a run that is stopped keeps the calls that had ended, though the server has not heard', async (t) => {
  const { server } = await serveShop(t);
  const controller = new AbortController();
  const functions = {
    good: () => 1,
    bad: () => assert.fail('no'),
    stop: () => (controller.abort(), latch()),
  };
  const sandbox = await open(t, server);
  const code = 'await Promise.allSettled([good(), bad(), stop()])';
  const { calls } = await sandbox.run({ code, functions, signal: controller.signal });
  assert.deepEqual(
    calls.map(({ ok, error, unfinished }) => [ok, error, unfinished]),
    [
      [true, undefined, undefined],
      [false, 'no', undefined],
      [false, undefined, true],
    ],
  );

  const later = new AbortController();
  const { calls: heard } = await sandbox.run({
    code: 'await shop.list(); await shop.hang()',
    signal: later.signal,
    onCall: () => later.abort(),
  });
  assert.deepEqual([heard[0].fn, heard[0].ok], ['shop.list', true]);
  await server.stop();
});
