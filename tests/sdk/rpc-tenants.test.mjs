// Tenants, idempotency keys, runs and grants under `hutch rpc`.
import assert from 'node:assert/strict';
import test from 'node:test';
import { childrenOf } from '../support/hutch.mjs';
import { connect } from '../support/rpc.mjs';

const MISSING = -32002;
const functions = [{ name: 'shop.get' }, { name: 'shop.pay', approval: true }];
const pay = { code: 'return await shop.pay(1)', functions, approval: 'later' };

async function open(t, pool) {
  const rpc = connect(t);
  await rpc.ask('initialize', { config: { pool } });
  return rpc;
}

test("a tenant can neither see nor touch another's runs", async (t) => {
  const { ask } = connect(t);
  const { runId, pending } = (await ask('run', { ...pay, tenant: 'a' })).result;
  const read = (await ask('run', { code: 'return 7', tenant: 'a' })).result;
  for (const tenant of ['b', undefined]) {
    for (const [method, params] of [
      ['getRun', { runId }],
      ['getRun', { runId: read.runId }],
      ['cancelRun', { runId }],
      ['resume', { runId, functions, approve: [pending[0].callId] }],
      ['run', { code: '1', retryOf: runId }],
    ]) {
      assert.equal((await ask(method, { ...params, tenant })).error?.code, MISSING, method);
    }
    assert.deepEqual((await ask('listRuns', { tenant })).result, { runs: [] });
  }
  assert.equal((await ask('getRun', { runId: read.runId, tenant: 'a' })).result.value, 7);
  assert.equal((await ask('cancelRun', { runId, tenant: 'a' })).result.status, 'aborted');
});

test('runs are listed by status and in pages', async (t) => {
  const { ask } = connect(t);
  const ids = [];
  for (const params of [pay, { code: '1' }, pay]) {
    ids.push((await ask('run', { ...params, tenant: 'a' })).result.runId);
  }
  const list = async (params) => (await ask('listRuns', { ...params, tenant: 'a' })).result;
  const idsOf = (...pages) => pages.flatMap(({ runs }) => runs.map((run) => run.runId)).sort();
  const first = await list({ limit: 2 });
  const second = await list({ limit: 2, after: first.next });
  assert.deepEqual([first.runs.length, second.next], [2, undefined]);
  assert.deepEqual(idsOf(first, second), ids.toSorted());
  assert.deepEqual(idsOf(await list({ status: 'ok' })), [ids[1]]);
  for (const params of [{ limit: 0 }, { status: 'odd' }, { tenant: '' }, { tennant: 'a' }]) {
    assert.equal((await ask('listRuns', params)).error.code, -32602, JSON.stringify(params));
  }
});

test('cancelRun ends a run that is only in memory', async (t) => {
  const { ask, send, next } = connect(t);
  const code = 'shop.get(); await new Promise((done) => setTimeout(done, 50000))';
  const { runId } = (await ask('run', { code, functions, tenant: 'a' })).params;
  send({ id: 'c', method: 'cancelRun', params: { runId, tenant: 'a' } });
  let reply;
  do reply = await next();
  while (reply.id !== 'q');
  assert.equal(reply.result.status, 'aborted');
});

test("an idempotency key runs once, and is its tenant's own", async (t) => {
  const { ask } = connect(t);
  const run = (tenant, code = 'Math.random()') => ask('run', { code, tenant, idempotencyKey: 'k' });
  const { runId, value } = (await run('a')).result;
  assert.equal((await run('a')).result.value, value);
  assert.notEqual((await run('b')).result.runId, runId);
  assert.equal((await run('a', '2')).error.code, -32003);
});

test("a grant is its tenant's own, to use, list and revoke", async (t) => {
  const { ask, send, next } = connect(t);
  const answer = async (call) => (send({ id: call.id, result: {} }), (await next()).result.status);
  const statusFor = async (tenant) => (await ask('run', { ...pay, tenant })).result.status;
  const { runId, pending } = (await ask('run', { ...pay, tenant: 'a' })).result;
  const approval = { runId, functions, approve: [pending[0].callId], scope: 'always', tenant: 'a' };
  assert.equal(await answer(await ask('resume', approval)), 'ok');
  assert.equal(await answer(await ask('run', { ...pay, tenant: 'a' })), 'ok');
  assert.equal(await statusFor('b'), 'pending');

  const [grant] = (await ask('listGrants', { tenant: 'a' })).result.grants;
  assert.equal(grant.fn, 'shop.pay');
  assert.deepEqual((await ask('listGrants', { tenant: 'b' })).result, { grants: [] });
  assert.equal((await ask('revokeGrants', { grant: '*', tenant: 'b' })).error.code, MISSING);
  const revoked = await ask('revokeGrants', { grant: grant.id, tenant: 'a' });
  assert.deepEqual(revoked.result, { grants: [grant] });
  assert.equal(await statusFor('a'), 'pending');
});

test('a tenant that fills the pool leaves room for another, and its queued runs keep their input', async (t) => {
  const { ask, send, next } = await open(t, { max: 4 });
  for (let id = 1; id <= 6; id++) {
    const params = { code: 'shop.get(input)', input: `run ${id}`, functions, tenant: 'greedy' };
    send({ id, method: 'run', params });
  }
  const calls = [await next(), await next(), await next()];
  assert.equal((await ask('run', { code: '5', tenant: 'quiet' })).result.value, 5);

  send({ method: 'cancel', params: { run: 4 } });
  const cancelled = await next();
  assert.deepEqual([cancelled.id, cancelled.result.status], [4, 'aborted']);
  send({ id: calls[0].id, result: {} });
  assert.equal((await next()).result.status, 'ok');
  assert.equal((await next()).params.input, 'run 5');
});

test('runs that wait for a person hold no place', async (t) => {
  const { ask, send, next } = await open(t, { max: 1 });
  for (const id of [1, 2, 3]) {
    send({ id, method: 'run', params: { ...pay, approval: 'pause', tenant: 'a' } });
    assert.equal((await next()).method, 'approval');
  }
  assert.equal((await ask('run', { code: '5', tenant: 'a' })).result.value, 5);
});

test('many tenants share one pool, and the oldest are forgotten', async (t) => {
  const { ask, child } = await open(t, { max: 4 });
  for (let tenant = 0; tenant <= 1000; tenant++) {
    assert.equal((await ask('run', { code: '1', tenant: `t${tenant}` })).result.status, 'ok');
  }
  // The workers, one that is being reaped for each, and a zygote.
  assert.ok(childrenOf(child.pid).length <= 9);
  const countOf = async (tenant) => (await ask('listRuns', { tenant })).result.runs.length;
  assert.deepEqual([await countOf('t0'), await countOf('t1')], [0, 1]);
});

test('a resume that waits for its turn keeps the text of its answers', async (t) => {
  const { ask, send, next } = await open(t, { max: 1 });
  const code = 'return await shop.pay(1).catch((e) => e.message)';
  const { runId, pending } = (await ask('run', { ...pay, code, tenant: 'a' })).result;
  const holder = await ask('run', { code: 'await shop.get()', functions, tenant: 'a' });
  const invalid = { [pending[0].callId]: 'the amount is odd' };
  send({ id: 'r', method: 'resume', params: { runId, functions, invalid, tenant: 'a' } });
  // Later messages take the place of the resume in the server's input.
  for (let round = 0; round < 3; round++) await ask('forget', { name: 'x'.repeat(1000) });
  send({ id: holder.id, result: { value: 1 } });
  let reply;
  do reply = await next();
  while (reply.id !== 'r');
  assert.match(reply.result.value, /the amount is odd/);
});
