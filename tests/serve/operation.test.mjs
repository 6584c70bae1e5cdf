// Metrics, audit lines, and the drain.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { eventually, Scratch } from '../support/hutch.mjs';
import { assertProblem, callIds, serve } from '../support/serve.mjs';
import { BUSY, linger, QUEUED, serveShop } from './support.mjs';

test('each run and call is counted, and audited without its payload', async (t) => {
  const { server, agent, person } = await serveShop(t);
  await agent.run('console.log("hush"); await shop.list({ hush: 1 }); return "hush"', {
    input: 'hush',
  });
  await agent.run('throw Object.assign(new Error("hush"), { name: "hush" })');
  const waiting = await agent.run('await shop.cancel({ id: "hush" })');
  for (let n = 0; n < 2; n++) await person.resume(waiting.runId, { approve: callIds(waiting) });
  const params = { name: 'execute', arguments: { code: 'await shop.list()' } };
  await agent.post('/mcp', { jsonrpc: '2.0', id: 1, method: 'tools/call', params });

  for (const [sample, value] of [
    ['hutch_runs_total{status="ok"}', 3],
    ['hutch_runs_total{status="error"}', 1],
    ['hutch_runs_total{status="pending"}', 1],
    ['hutch_run_duration_seconds_bucket{le="+Inf"}', 5],
    ['hutch_upstream_calls_total{outcome="succeeded"}', 3],
    ['hutch_upstream_call_duration_seconds_count', 3],
    ['hutch_upstream_servers{state="up"}', 1],
  ]) {
    assert.equal(await server.metric(sample), value, sample);
  }
  const starts = (kind) => server.metric(`hutch_worker_starts_total{kind="${kind}"}`);
  assert.equal((await starts('warm')) + (await starts('cold')), 5);
  for (const line of (await server.get('/metrics')).body.trimEnd().split('\n')) {
    assert.match(line, /^(# (HELP|TYPE) \w+ .+|\w+(\{\w+="[^"]+"\})? [\d.]+)$/);
  }

  await server.stop();
  await eventually(() => server.audit().length >= 8);
  assert.deepEqual(
    server
      .audit()
      .map((line) =>
        [line.tenant, line.caller, line.fn ?? line.status, line.decision].join(' ').trim(),
      ),
    [
      'a agent shop.list',
      'a agent ok',
      'a agent error',
      'a agent pending',
      'a person shop.cancel approved',
      'a person ok',
      'a agent shop.list',
      'a agent ok',
    ],
  );
  assert.doesNotMatch(JSON.stringify(server.audit()), /hush|-of-a|secretField/);
});

test('audit lines may go to a file, and a reader that stalls holds nothing up', async (t) => {
  const filed = await serve(t, { http: { audit: 'audit.log' } });
  const { runId } = await filed.run('1');
  await filed.stop();
  assert.equal(JSON.parse(fs.readFileSync(filed.scratch.path('audit.log'))).runId, runId);

  const tokens = [{ token: 't', tenant: 'x'.repeat(50_000) }];
  const stalled = await serve(t, { tokens }, { readsAudit: false });
  for (let n = 0; n < 30; n++) assert.equal((await stalled.as('t').run('1')).value, 1);
  await stalled.stop();
});

test('SIGTERM refuses new runs, and finishes those that run or wait in the queue', async (t) => {
  const server = await serve(t, { pool: { max: 1 } });
  const first = linger(server);
  await server.untilMetric(BUSY, 1);
  const queued = [1, 2].map((n) =>
    server.run(`await new Promise((done) => setTimeout(done, 50)); return ${n}`),
  );
  const waiting = server.run('return await f()', { functions: ['f'] });
  await server.untilMetric(QUEUED, 3);
  server.child.kill('SIGTERM');
  await eventually(async () => (await server.get('/readyz')).status === 503);
  assert.equal((await server.get('/healthz')).status, 200);
  assertProblem(await server.post('/v1/runs', { code: '1' }), 503, /shutting down/);

  first.leave();
  assert.deepEqual(
    (await Promise.all(queued)).map(({ value }) => value),
    [1, 2],
  );
  const { runId, pending } = await waiting;
  assert.equal(await server.exited, 0);
  const next = await serve(t, {}, { scratch: server.scratch });
  assert.equal((await next.resume(runId, { results: { [pending[0].callId]: 3 } })).value, 3);
  await next.stop();
});

test('a server that can make no worker does not start', async (t) => {
  const env = { HUTCH_WORKER: '/bin/false' };
  const { status, stderr } = await new Scratch(t).exec(['serve', '--port', '0'], { env });
  assert.equal(status, 1);
  assert.match(stderr, /^hutch: cannot start a worker/);
});

test('a store that is out of reach is reported, and stops only the runs that need it', async (t) => {
  const store = `postgres://hutch@/hutch?host=${new Scratch(t).dir}`;
  const server = await serve(t, { store, pool: { isolation: 'reset' } });
  const listing = server.get('/v1/runs');
  for (const n of [1, 2]) assert.equal((await server.run(`${n}`)).value, n);
  assertProblem(await listing, 503, /PostgreSQL/);
  await eventually(() => /^hutch: cannot use the PostgreSQL store/m.test(server.stderr()));
  assert.equal((await server.get('/readyz')).status, 503);
  assert.equal((await server.get('/readyz?exclude=store')).status, 200);
  await server.stop();
});
