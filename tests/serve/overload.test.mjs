// Fair turns, and a quick, clear refusal at each limit.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import os from 'node:os';
import { test } from 'node:test';
import { isDeepStrictEqual } from 'node:util';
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

const ignoreReset = (error) => assert.match(String(error.code), /ECONNRESET|EPIPE/, error);
const HEAD = 'POST /v1/runs HTTP/1.1\r\nHost: localhost\r\n';

test('a client that stalls or trickles is told so, and one that waits for its run is not', async (t) => {
  const server = await serve(t, { http: { clientTimeoutMs: 1000 } });
  const trickle = async (text) => {
    const { socket, heard } = await connect(t, server, text);
    const timer = setInterval(() => socket.write(' '), 100);
    return heard.finally(() => clearInterval(timer));
  };
  const stall = async (text) => (await connect(t, server, text)).heard;
  const body = `${HEAD}Content-Length: 100000\r\n\r\n{`;
  // On a busy machine a connection can expire before its first byte, and is then just closed.
  const slow = [stall, trickle].flatMap((send) =>
    [`${HEAD}X-Slow: a`, body].map((text) => eventually(() => send(text))),
  );
  const code = 'await new Promise((done) => setTimeout(done, 4500)); return 1';
  const patient = eventually(() => server.run(code).catch(ignoreReset));
  for (const said of await Promise.all(slow)) assert.match(said, /^HTTP\/1.1 408[^]*too slowly/);
  assert.equal(await stall(''), '');
  assert.equal((await patient).value, 1);
  await server.stop();
});

test('a client that does not read its reply is dropped, and holds up no drain', async (t) => {
  const server = await serve(t, { http: { clientTimeoutMs: 2000 } });
  const body = { code: '"x".repeat(30e6)' };
  const response = await eventually(() =>
    server.open('POST', '/v1/runs', { body }).catch(ignoreReset),
  );
  assert.equal(response.statusCode, 200);
  await server.stop();
  await assert.rejects(response.toArray(), { code: 'ECONNRESET' });
});

test('a large body and a connection too many are each told why', async (t) => {
  const server = await serve(t, { http: { maxBodyBytes: 1000 } });
  const { heard } = await connect(t, server, `${HEAD}Content-Length: 1000000000\r\n\r\n`);
  assert.match(await heard, /^HTTP\/1.1 413[^]*maxBodyBytes/);
  const chunked = { headers: { 'transfer-encoding': 'chunked' } };
  assertProblem(await server.post('/v1/runs', { code: ' '.repeat(1000) }, chunked), 413);
  await server.stop();

  const small = await serve(t, { http: { maxConnections: 2 } });
  const idle = [await connect(t, small), await connect(t, small)];
  // A connection past the limit gets only a second in which to speak.
  const insist = (request) => eventually(() => request().catch(ignoreReset));
  const run = () => insist(() => small.post('/v1/runs', { code: '1' }));
  assertProblem(await run(), 503, /maxConnections/);
  assert.equal((await insist(() => small.get('/healthz'))).status, 200);
  idle[0].socket.end();
  await eventually(async () => (await run()).status === 200);
  await small.stop();
});

test("a tenant's open requests hold a bounded amount of memory", async (t) => {
  const server = await serve(t, { tokens, pool: { max: 1 }, http: { maxBodyBytes: 1000 } });
  const [a, b] = tenantsOf(server);
  const first = linger(b);
  await server.untilMetric(BUSY, 1);
  const code = '1'.padEnd(980);
  const runs = Array.from({ length: 16 }, () => a.run(code));
  await server.untilMetric(QUEUED, 16);
  assertProblem(await a.post('/v1/runs', { code }), 429, /bytes/);
  first.leave();
  await Promise.all([...runs, b.run(code)]);
  assert.equal((await a.run(code)).status, 'ok');
  await server.stop();
});

/** Undefined if the process has gone. Under sched_autogroup a nice value counts only in one session. */
function standingOf(pid) {
  const read = (name) => fs.readFileSync(`/proc/${pid}/${name}`, 'utf8');
  try {
    return {
      isConfined: /^NoNewPrivs:\s1[^]*^Seccomp:\s2/m.test(read('status')),
      nice: os.getPriority(pid),
      session: /\) \S \d+ \d+ (\d+)/.exec(read('stat'))[1],
      group: fs.existsSync('/proc/self/autogroup') && read('autogroup'),
    };
  } catch {
    return undefined;
  }
}

test('guests have a lower priority, in the group that the kernel schedules the server in', async (t) => {
  const server = await serve(t, { pool: { size: 0 } });
  const body = { code: 'console.log(); await new Promise((done) => setTimeout(done, 50_000))' };
  const headers = { accept: 'text/event-stream' };
  const response = await server.open('POST', '/v1/runs', { body, headers });
  await once(response, 'data');

  const { pid } = server.child;
  // Other workers come and go meanwhile.
  const workers = childrenOf(pid)
    .map(standingOf)
    .filter((child) => child?.isConfined);
  const own = standingOf(pid);
  const expected = { ...own, isConfined: true, nice: Math.min(19, own.nice + 10) };
  assert.ok(
    workers.some((worker) => isDeepStrictEqual(worker, expected)),
    JSON.stringify([own, workers]),
  );
  response.destroy();
  await server.stop();
});
