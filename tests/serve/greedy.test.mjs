// One tenant's appetite must not harm another.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import test from 'node:test';
import { eventually, readProc } from '../support/hutch.mjs';
import { assertProblem, callIds, serve } from '../support/serve.mjs';
import { BUSY, callsOf, serveShop, shopTools, tokens } from './support.mjs';

const MB = 1e6;
const reads = { annotations: { readOnlyHint: true }, reply: {} };

test('long inputs are cut in the list of calls, but not while they wait', async (t) => {
  const { agent, person } = await serveShop(t);
  const text = 'x'.repeat(20000);
  const code = 'await shop.list({ input, n: 1 }); await shop.cancel({ input })';
  const pending = await agent.run(code, { input: text });
  const stored = (await agent.get(`/v1/runs/${pending.runId}`)).body;
  for (const { calls, pending: waiting } of [pending, stored]) {
    assert.deepEqual([calls[0].inputCut, calls[0].input.n], [true, 1]);
    assert.match(calls[0].input.input, /^x{100,2000}… \[truncated/);
    assert.deepEqual([calls[1].inputCut, calls[1].input.input], [undefined, text]);
    assert.equal(waiting[0].input.input, text);
  }
  const done = await person.resume(pending.runId, { approve: callIds(pending) });
  assert.deepEqual([done.status, done.calls[1].inputCut], ['ok', true]);
});

test('arguments that have been sent are not held, and open ones count against the run', async (t) => {
  const write = { annotations: { destructiveHint: false, openWorldHint: false }, reply: {} };
  const tools = { ...shopTools, read: reads, write };
  const { agent } = await serveShop(t, { pool: { tenantMemoryMb: 16 } }, tools);
  const run = (loop, memoryMb) =>
    agent.run(`const text = 'x'.repeat(${MB}); for (let i = 0; i < 24; i++) ${loop}`, {
      caps: { memoryMb },
    });
  assert.equal((await run('await shop.read({ text })', 12)).status, 'ok');
  assert.equal((await run('await shop.write({ text })', 64)).status, 'ok');
  // The stored journal has each write's whole input, and is loaded whole.
  assert.match((await run('await shop.write({ text })', 12)).error.message, /\(memoryMb/);
  assert.match((await run('shop.hang({ text })', 12)).error.message, /\(memoryMb/);
});

test("a run ends at its tenant's budget, and another tenant's is untouched", async (t) => {
  const { agent, stranger } = await serveShop(t, { pool: { tenantMemoryMb: 4 } });
  const hoard = (count) =>
    `for (let i = 0; i < ${count}; i++) shop.hang({ text: 'x'.repeat(5e5) })`;
  const { limit, error } = await agent.run(hoard(20));
  assert.equal(limit, 'memory');
  assert.match(error.message, /tenantMemoryMb/);
  const large = `return 'x'.repeat(${6 * MB})`;
  assert.equal((await stranger.run(large)).value.length, 6 * MB);
  assert.equal((await agent.run(large)).value.length, 6 * MB);
});

test('values wait in their workers while earlier replies are unread', async (t) => {
  const { server, agent, stranger } = await serveShop(t, { pool: { tenantMemoryMb: 48 } });
  const body = { code: `return 'x'.repeat(${15 * MB})` };
  const responses = Array.from({ length: 6 }, () => agent.open('POST', '/v1/runs', { body }));
  await server.untilMetric('hutch_runs_total{status="ok"}', 2);
  await server.untilMetric(BUSY, 4);
  assert.equal((await stranger.run('return 1')).value, 1);
  const read = async (response) => JSON.parse((await (await response).toArray()).join(''));
  for (const { value } of await Promise.all(responses.map(read))) {
    assert.equal(value.length, 15 * MB);
  }
});

test('a tenant whose unread replies fill its budget is told so', async (t) => {
  const { agent, stranger } = await serveShop(t, { pool: { tenantMemoryMb: 8 } });
  const body = { code: `return 'x'.repeat(${20 * MB})` };
  const unread = await agent.open('POST', '/v1/runs', { body });
  assertProblem(await agent.post('/v1/runs', { code: '1' }), 429, /tenantMemoryMb/);
  assert.equal((await stranger.run('1')).status, 'ok');
  unread.destroy();
  await eventually(async () => (await agent.post('/v1/runs', { code: '1' })).status === 200);
});

test('reading a stored run again and again does not pile up replies', async (t) => {
  const { agent } = await serveShop(t, { pool: { tenantMemoryMb: 48 } });
  const { runId } = await agent.run(`return 'x'.repeat(${15 * MB})`, { keep: true });
  const read = () => agent.open('GET', `/v1/runs/${runId}`);
  const resume = () => agent.open('POST', `/v1/runs/${runId}/resume`);
  const responses = await Promise.all(
    [read, resume, read, resume, read, resume].map((ask) => ask()),
  );
  assert.deepEqual(
    responses.map(({ statusCode }) => statusCode).sort(),
    [200, 200, 429, 429, 429, 429],
  );
  for (const response of responses) response.destroy();
});

test('a long value comes whole, with its tags, in a reply or an event', async (t) => {
  const server = await serve(t);
  const body = { code: `return new Set(['é\\n'.repeat(${MB})])`, clone: true };
  const { body: plain } = await server.post('/v1/runs', body);
  const streamed = await server.post('/v1/runs', body, {
    headers: { accept: 'text/event-stream' },
  });
  assert.equal(plain.tagged, true);
  assert.ok(JSON.stringify(plain.value).includes('é\\n'.repeat(MB)));
  assert.deepEqual(JSON.parse(/^data: (.*)$/m.exec(streamed.body)[1]).value, plain.value);
});

test("a server's places are shared, with room kept for each newcomer", async (t) => {
  const three = [...tokens, { token: 'c', tenant: 'c' }];
  const { server, shop, agent, stranger } = await serveShop(t, { tokens: three });
  const code = 'await Promise.all(Array.from({ length: 32 }, () => shop.hang()))';
  const hog = (client) => client.run(code).catch(() => {});
  hog(agent);
  await eventually(() => callsOf(shop, 'hang').length === 24);
  hog(stranger);
  await eventually(() => callsOf(shop, 'hang').length === 28);
  assert.equal((await server.as('c').run('await shop.list()')).status, 'ok');
  assert.equal(callsOf(shop, 'hang').length, 28);
});

test('very many functions are declared, grouped in their order, and can be called', async (t) => {
  const server = await serve(t);
  const functions = Array.from({ length: 60000 }, (_, n) => `c.g${n % 20000}.f${n}`);
  const { body } = await server.post('/v1/types', { functions });
  const names = body.match(/\b[gf]\d+\b/g);
  assert.equal(names.length, 80000);
  assert.deepEqual(names.slice(0, 6), ['g0', 'f0', 'f20000', 'f40000', 'g1', 'f1']);
  assertProblem(await server.post('/v1/types', { functions: [...functions, 5] }), 400, /name/);

  const some = functions.slice(0, 6000);
  const pending = await server.run('return await c.g7.f7()', { functions: some });
  const results = { [callIds(pending)[0]]: 3 };
  assert.equal((await server.as(server.approverToken).resume(pending.runId, { results })).value, 3);
});

const STARTS = ['warm', 'cold'].map((kind) => `hutch_worker_starts_total{kind="${kind}"}`);
const workersTaken = async (server) =>
  (await server.metric(STARTS[0])) + (await server.metric(STARTS[1]));
const sum =
  'let sum = 0; for (let i = 0; i < 5; i++) console.log(sum += await next(i)); return sum';
const answer = (result, value) => ({ results: { [callIds(result)[0]]: value } });

test('a run keeps its worker between resumes, which may ask for only what is new', async (t) => {
  const server = await serve(t);
  let result = await server.run(sum, { functions: ['next'] });
  for (let done = 0; result.status === 'pending'; done++) {
    assert.deepEqual(await server.reserve(result.runId, 'me', callIds(result)), callIds(result));
    assert.deepEqual(await server.reserve(result.runId, 'you', callIds(result)), []);
    const skip = { calls: done, logs: done };
    result = await server.resume(result.runId, { ...answer(result, 2), skip });
    assert.deepEqual([result.calls[0].seq, result.logs.length], [done + 1, 1]);
  }
  assert.deepEqual([result.value, await workersTaken(server)], [10, 1]);
  const stored = (await server.get(`/v1/runs/${result.runId}`)).body;
  assert.deepEqual([stored.value, stored.calls.length, stored.logs.length], [10, 5, 5]);
});

test('a kept worker gives way to another replica, a cancel, its own death and other runs', async (t) => {
  const config = { store: 'store.db', pool: { max: 1 } };
  const first = await serve(t, config);
  const second = await serve(t, config, { scratch: first.scratch });
  const start = await first.run(sum, { functions: ['next'] });
  const { runId } = start;
  let result = await second.resume(runId, answer(start, 1));
  assertProblem(await first.post(`/v1/runs/${runId}/resume`, answer(start, 7)), 409);
  result = await first.resume(runId, answer(result, 10));

  assert.equal((await first.run('return 1', { caps: { timeoutMs: 1500 } })).value, 1);
  result = await first.resume(runId, answer(result, 100));
  // A worker has the same parent as its zygote.
  const { pid } = first.child;
  for (const child of readProc(pid, `task/${pid}/children`).trim().split(' ')) {
    process.kill(Number(child), 'SIGKILL');
  }
  await first.untilMetric(BUSY, 0);
  result = await first.resume(runId, answer(result, 1000));
  assert.equal(result.logs.at(-1).text, '1111');

  await second.send('DELETE', `/v1/runs/${runId}`);
  assert.equal((await first.resume(runId, answer(result, 5))).status, 'aborted');
  await Promise.all([first.stop(), second.stop()]);
});

/** All that the server says to a client that sends the whole request before it reads. */
async function sendWhole(server, head, body = '') {
  const socket = net.connect(new URL(server.url).port, '127.0.0.1').pause();
  const request = `POST /v1/runs HTTP/1.1\r\nHost: localhost\r\n${head}\r\n\r\n${body}`;
  await new Promise((done, fail) =>
    socket.write(request, (error) => (error ? fail(error) : done())),
  );
  return (await socket.toArray()).join('').match(/HTTP\/1\.1 \d+/g);
}

test('a body that is refused gets one response, and no reset', async (t) => {
  const server = await serve(t, { http: { maxBodyBytes: 30 * MB } });
  const body = ' '.repeat(31 * MB);
  const chunk = `${body.length.toString(16)}\r\n${body}\r\n`;
  const wrongToken = `Authorization: Bearer wrong\r\nContent-Length: ${20 * MB}`;
  for (const [status, head, sent] of [
    [413, `Content-Length: ${body.length}`, body],
    [413, 'Transfer-Encoding: chunked', `${chunk}${chunk}0\r\n\r\n`],
    [413, `Content-Length: ${'9'.repeat(30)}`, body],
    [400, 'Content-Length: -5', body],
    [401, wrongToken, body.slice(0, 20 * MB)],
  ]) {
    assert.deepEqual(await sendWhole(server, head, sent), [`HTTP/1.1 ${status}`], head);
  }
  await server.stop();
});

test('too few descriptors for a worker is a 503', async (t) => {
  const server = await serve(t, { pool: { size: 0 } });
  const { pid } = server.child;
  const socket = net.connect(new URL(server.url).port, '127.0.0.1');
  const ask = async (head) => (socket.write(head), String(await once(socket, 'data')));
  const run = 'POST /v1/runs HTTP/1.1\r\nHost: localhost\r\nContent-Length: 12\r\n\r\n{"code":"1"}';
  assert.match(await ask(run), /^HTTP\/1.1 200/);
  const setLimit = (most) => execFileSync('prlimit', [`--pid=${pid}`, `--nofile=${most}:`]);
  setLimit(3);
  await eventually(async () => /^HTTP\/1.1 503[^]*Retry-After/.test(await ask(run)));
  setLimit(fs.readdirSync(`/proc/${pid}/fd`).length + 100);
  await eventually(async () => (await ask(run)).startsWith('HTTP/1.1 200'));
  socket.destroy();
});
