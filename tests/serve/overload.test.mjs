// Fair turns, and a quick, clear refusal at each limit.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import os from 'node:os';
import { test } from 'node:test';
import { childrenOf, eventually } from '../support/hutch.mjs';
import { assertProblem, serve } from '../support/serve.mjs';
import { BUSY, linger, QUEUED, tokens } from './support.mjs';

const tenantsOf = (server) => [server.as('agent-of-a'), server.as('person-of-b')];

/** A bare connection: `heard` resolves with all that the server said, once it has closed. */
async function connect(t, server, text = '') {
  const socket = net.connect(new URL(server.url).port, '127.0.0.1');
  let said = '';
  socket.on('data', (chunk) => (said += chunk)).on('error', () => {});
  t.after(() => socket.destroy());
  const heard = new Promise((resolve) => socket.on('close', () => resolve(said)));
  await once(socket, 'connect');
  socket.write(text);
  return { socket, heard };
}

test("one tenant's slow runs leave room for another, and its excess gets 429", async (t) => {
  const server = await serve(t, { tokens, pool: { max: 4, queue: 2 } });
  const [greedy, modest] = tenantsOf(server);
  const held = Array.from({ length: 5 }, () => linger(greedy));
  await server.untilMetric(QUEUED, 2);
  await server.untilMetric(BUSY, 3);
  assertProblem(await greedy.post('/v1/runs', { code: '1' }), 429, /share/);
  const call = {
    jsonrpc: '2.0',
    id: 1,
    method: 'tools/call',
    params: { name: 'execute', arguments: { code: '1' } },
  };
  assertProblem(await greedy.post('/mcp', call), 429);
  assertProblem(await greedy.post('/mcp', Array(4).fill(call)), 400, /batch/);
  assert.equal((await modest.run('1')).value, 1);

  // With every place taken, the modest tenant's request pushes out one of the greedy one's.
  const last = linger(modest);
  await server.untilMetric(BUSY, 4);
  const queued = modest.run('2');
  assertProblem(await Promise.race(held.map(({ reply }) => reply)), 429);
  last.leave();
  assert.equal((await queued).value, 2);
  for (const { leave } of held) leave();
  await server.stop();
});

test('tenants take turns, whoever came first', async (t) => {
  const server = await serve(t, { tokens, pool: { max: 1 } });
  const [a, b] = tenantsOf(server);
  const first = linger(a);
  await server.untilMetric(BUSY, 1);
  const runs = [a, a, a].map((client) => client.run('1'));
  await server.untilMetric(QUEUED, 3);
  runs.push(b.run('1'), b.run('1'));
  await server.untilMetric(QUEUED, 5);
  first.leave();
  await Promise.all(runs);
  await eventually(() => server.audit().length === 6);
  assert.equal(
    server
      .audit()
      .slice(1)
      .map(({ tenant }) => tenant)
      .join(''),
    'ababa',
  );
  await server.stop();
});

test('a full queue, or a long wait in it, is 503', async (t) => {
  for (const [queue, detail] of [
    [0, /pool.queue/],
    [1, /queueTimeoutMs/],
  ]) {
    const server = await serve(t, { pool: { max: 1, queue }, http: { queueTimeoutMs: 50 } });
    const { leave } = linger(server);
    await server.untilMetric(BUSY, 1);
    assertProblem(await server.post('/v1/runs', { code: '1' }), 503, detail);
    leave();
    await server.untilMetric(BUSY, 0);
    assert.equal((await server.run('1')).value, 1);
    await server.stop();
  }
});

test('a large body, a slow client and a connection too many are each told why', async (t) => {
  const server = await serve(t, { http: { maxBodyBytes: 1000, clientTimeoutMs: 1000 } });
  const head = 'POST /v1/runs HTTP/1.1\r\nHost: localhost\r\n';
  const clients = await Promise.all([
    connect(t, server, `${head}Content-Length: 1000000000\r\n\r\n`),
    connect(t, server, head),
    connect(t, server, `${head}Content-Length: 100\r\n\r\n{`),
    connect(t, server),
  ]);
  const [large, slowHead, slowBody, silent] = await Promise.all(clients.map(({ heard }) => heard));
  assert.match(large, /^HTTP\/1.1 413[^]*maxBodyBytes/);
  for (const said of [slowHead, slowBody]) assert.match(said, /^HTTP\/1.1 408[^]*too slowly/);
  assert.equal(silent, '');
  const chunked = { headers: { 'transfer-encoding': 'chunked' } };
  assertProblem(await server.post('/v1/runs', { code: ' '.repeat(1000) }, chunked), 413);
  await server.stop();

  const small = await serve(t, { http: { maxConnections: 2 } });
  const idle = [await connect(t, small), await connect(t, small)];
  assertProblem(await small.post('/v1/runs', { code: '1' }), 503, /maxConnections/);
  assert.equal((await small.get('/healthz')).status, 200);
  idle[0].socket.end();
  await eventually(async () => (await small.post('/v1/runs', { code: '1' })).status === 200);
  await small.stop();
});

test("a tenant's open requests hold a bounded amount of memory", async (t) => {
  const server = await serve(t, { tokens, pool: { max: 1 }, http: { maxBodyBytes: 1000 } });
  const [a, b] = tenantsOf(server);
  const first = linger(b);
  await server.untilMetric(BUSY, 1);
  const code = ' '.repeat(980);
  const runs = Array.from({ length: 16 }, () => a.run(code));
  await server.untilMetric(QUEUED, 16);
  assertProblem(await a.post('/v1/runs', { code }), 429, /bytes/);
  first.leave();
  await Promise.all([...runs, b.run(code)]);
  assert.equal((await a.run(code)).status, 'ok');
  await server.stop();
});

test('guests have a lower priority, in the group that the kernel schedules the server in', async (t) => {
  const server = await serve(t, { pool: { size: 0 } });
  const { leave } = linger(server);
  await server.untilMetric(BUSY, 1);
  const { pid } = server.child;
  const read = (id, name) => fs.readFileSync(`/proc/${id}/${name}`, 'utf8');
  const isConfined = (id) => /^NoNewPrivs:\s1[^]*^Seccomp:\s2/m.test(read(id, 'status'));
  const worker = childrenOf(pid).findLast(isConfined);
  assert.equal(os.getPriority(worker), Math.min(19, os.getPriority(pid) + 10));
  // Under sched_autogroup a nice value counts only within one session.
  const session = (id) => /\) \S \d+ \d+ (\d+)/.exec(read(id, 'stat'))[1];
  assert.equal(session(worker), session(pid));
  if (fs.existsSync('/proc/self/autogroup'))
    assert.equal(read(worker, 'autogroup'), read(pid, 'autogroup'));
  leave();
  await server.stop();
});
