// The /v1 routes. The client holds every reply against the OpenAPI description.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { protectedServer } from '../oauth/server.mjs';
import { choose } from '../oauth/support.mjs';
import { eventually, Scratch } from '../support/hutch.mjs';
import { assertProblem, callIds, checkSchema, Client, openapi, serve } from '../support/serve.mjs';
import { referenceServer } from '../support/servers.mjs';
import { BUSY, callsOf, linger, serveShop } from './support.mjs';

const streaming = { headers: { accept: 'text/event-stream' } };
const eventsIn = (text) =>
  [...text.matchAll(/^event: (\w+)\ndata: (.*)\n\n/gm)].map(([, name, data]) => [
    name,
    JSON.parse(data),
  ]);

test('a run is 200 whatever the guest does, and bad requests are problems', async (t) => {
  const server = await serve(t, { caps: { maxLogLines: 1, maxInputBytes: 1000 } });
  assert.equal((await server.run('input.n * 2', { input: { n: 21 } })).value, 42);
  assert.equal((await server.run('\nnull.x')).error.line, 2);
  assert.equal((await server.run('for (;;);', { caps: { busyMs: 20 } })).limit, 'busy');
  assert.equal((await server.run(' '.repeat(1001))).limit, 'input');
  const raised = await server.run('console.log(1); console.log(2)', { caps: { maxLogLines: 5 } });
  assert.equal(raised.logs.length, 1);
  assert.ok(!(await server.scratch.exec(['runs'])).stdout.includes(raised.runId));

  for (const [body, detail] of [
    ['{"code":', /the body/],
    ['[]', /object/],
    [{}, /code/],
    ['{"code":"1","code":"2"}', /key/],
    [`{"code":"1","input":${'['.repeat(100_000)}`, /deep|nest/],
    [{ code: '1', cpas: {} }, /cpas/],
    [{ code: '1', caps: { timeout: 1 } }, /timeout/],
    [{ code: '1', approval: 'all' }, /approval/],
    [{ code: '1', functions: [{ name: 'a', aproval: true }] }, /aproval/],
    [{ code: '1', functions: ['a', 'a'] }, /twice/],
  ]) {
    assertProblem(await server.post('/v1/runs', body), 400, detail);
  }
  assertProblem(await server.get('/v1/nothing'), 404);
  assertProblem(await server.get(`/v1/runs/${'0'.repeat(20)}`), 404);
  const wrongMethod = await server.send('PUT', '/v1/runs');
  assertProblem(wrongMethod, 405);
  assert.equal(wrongMethod.headers.allow, 'POST, GET');
  await server.stop();
});

test('a run that is read back tells a tagged input from one that looks so', async (t) => {
  const server = await serve(t);
  const input = { $: 'Date', v: '2026-01-02T03:04:05.000Z' };
  for (const keep of [false, true]) {
    for (const tagged of [true, undefined]) {
      const { runId } = await server.run('input instanceof Date', { input, tagged, keep });
      const { body } = await server.get(`/v1/runs/${runId}`);
      assert.deepEqual([body.input, body.inputTagged, body.value], [input, tagged, !!tagged]);
    }
  }
  await server.stop();
});

test('a stream tells of logs and calls while the run goes on', async (t) => {
  const { server, shop, agent } = await serveShop(t);
  const code = 'console.log("a\\nb"); await shop.list(); await shop.hang()';
  const response = await agent.open('POST', '/v1/runs', { body: { code }, ...streaming });
  let text = '';
  response.on('data', (chunk) => (text += chunk));
  await eventually(() => eventsIn(text).length === 2 && callsOf(shop, 'hang').length);
  assert.equal((await agent.get(response.headers.location)).body.status, 'running');
  assert.equal((await agent.send('DELETE', response.headers.location)).status, 202);
  await eventually(() => response.complete);

  const events = eventsIn(text);
  assert.deepEqual(
    events.map(([name, data]) => `${name} ${data.text ?? data.fn ?? data.status}`),
    ['log a\nb', 'call shop.list', 'call shop.hang', 'result aborted'],
  );
  const schemas = { log: 'LogEntry', call: 'Call', result: 'RunResult' };
  for (const [name, data] of events)
    checkSchema({ $ref: `#/components/schemas/${schemas[name]}` }, data);
  assertProblem(await agent.post('/v1/runs', { code, retryOf: 'nothing' }, streaming), 404);
  await server.stop();
});

test("the client's functions come back as pending, and resume is safe to repeat", async (t) => {
  const { server, agent, reader } = await serveShop(t);
  const code = `const [a, b] = await Promise.all([my_db.get({ id: 1 }), my_db.get()]);
    return [a, b, await my_db.get(3).catch((e) => [e.message, e.code])]`;
  for (const functions of [['my-db.get'], [{ name: 'my-db.get' }], { 'my-db.get': {} }]) {
    const first = await reader.run(code, { functions });
    const [one, two] = callIds(first);
    assert.deepEqual(first.pending, [
      { callId: one, seq: 1, fn: 'my_db.get', input: { id: 1 }, kind: 'call' },
      { callId: two, seq: 2, fn: 'my_db.get', kind: 'call' },
    ]);
    assert.deepEqual(await reader.reserve(first.runId, 'me', [one]), [one]);
    assert.deepEqual(first.names, { 'my_db.get': 'my-db.get' });
    const [callId] = callIds(
      await reader.resume(first.runId, { results: { [one]: 'x', [two]: null } }),
    );
    const last = { results: [{ callId, error: { message: 'gone', code: 'E' } }] };
    for (const result of await Promise.all([1, 2].map(() => reader.resume(first.runId, last)))) {
      assert.deepEqual(result.value, ['x', null, ['gone', 'E']]);
    }
    const path = `/v1/runs/${first.runId}/resume`;
    assertProblem(await reader.post(path, { results: { [one]: 'y' } }), 409, /another result/);
    assertProblem(await reader.post(path, { result: {} }), 400, /result/);
  }
  for (const name of ['shop.list', 'shop', 'shop.other']) {
    assertProblem(await agent.post('/v1/runs', { code, functions: [name] }), 400, /taken/);
  }
  const types = await agent.post('/v1/types', {
    functions: { 'db.get': { description: 'Gets a row.' } },
  });
  assert.match(types.body, /Gets a row/);
  assert.doesNotMatch((await agent.get('/v1/types')).body, /Gets a row/);
  await server.stop();
});

test('an Idempotency-Key makes one run of many requests', async (t) => {
  const { server, shop, agent, stranger } = await serveShop(t);
  const keyed = { headers: { 'idempotency-key': 'k1' } };
  const code = 'await shop.list(); return Math.random()';
  const results = await Promise.all([1, 2, 3].map(() => agent.run(code, {}, keyed)));
  results.push(await agent.run(code, {}, { headers: { 'idempotency-key': '"k1"' } }));
  assert.equal(new Set(results.map(({ runId, value }) => `${runId} ${value}`)).size, 1);
  assert.equal(callsOf(shop, 'list').length, 1);
  assertProblem(await agent.post('/v1/runs', { code: '1' }, keyed), 409, /another request/);
  assert.equal((await stranger.run('1', {}, keyed)).value, 1);
  await server.stop();
});

test('a client that leaves aborts its run, unless it can come back for it', async (t) => {
  const server = await serve(t);
  const { leave } = linger(server);
  await server.untilMetric(BUSY, 1);
  leave();
  await server.untilMetric('hutch_runs_total{status="aborted"}', 1);

  const body = {
    code: 'console.log(); await new Promise((done) => setTimeout(done, 300)); return 7',
    keep: true,
  };
  const response = await server.open('POST', '/v1/runs', { body, ...streaming });
  response.destroy();
  assert.equal((await server.resume(response.headers.location.split('/').pop())).value, 7);
  await server.stop();
});

test('the list has stored runs and recent ones, in one order and in pages', async (t) => {
  const { server, agent, person } = await serveShop(t);
  const ids = [];
  for (let n = 0; n < 4; n++) {
    ids.push(
      (await agent.run(`return ${n}`)).runId,
      (await agent.run('await shop.cancel({ id: 7 })')).runId,
    );
  }
  const all = await agent.list();
  assert.deepEqual(all.map(({ runId }) => runId).sort(), ids.toSorted());
  assert.ok(all.every((run, at) => !at || run.createdAt <= all[at - 1].createdAt));
  const paged = [];
  for (let page = {}, query = ''; !query || page.next; query = `&after=${page.next}`) {
    page = (await agent.get(`/v1/runs?limit=3${query}`)).body;
    paged.push(...page.runs);
  }
  assert.deepEqual(paged, all);
  for (const query of ['status=odd', 'limit=0', 'limit=1001', 'after=x', 'state=ok']) {
    assertProblem(await agent.get(`/v1/runs?${query}`), 400);
  }

  const [waiting, ...others] = await person.list('?status=pending');
  const { body } = await person.get(`/v1/runs/${waiting.runId}`);
  assert.deepEqual(
    [others.length, body.code, body.pending[0].input],
    [3, 'await shop.cancel({ id: 7 })', { id: 7 }],
  );
  assert.equal((await person.send('DELETE', `/v1/runs/${waiting.runId}`)).body.status, 'aborted');
  assert.equal((await person.get(`/v1/runs/${ids[2]}`)).body.value, 1);

  const large = await agent.run('"x".repeat(100_000)');
  assert.equal((await agent.get(`/v1/runs/${large.runId}`)).body.truncated, true);
  const post = () =>
    fetch(`${server.url}/v1/runs`, {
      method: 'POST',
      body: '{"code":"1"}',
      headers: { authorization: `Bearer ${agent.token}` },
    });
  await Promise.all(Array.from({ length: 200 }, () => post().then((reply) => reply.text())));
  assert.equal((await agent.list('?status=ok&limit=1000')).length, 200);
  await server.stop();
});

test("a command's run takes a decision here, and is continued there", async (t) => {
  const server = await serve(t);
  const config = {
    workspace: { root: 'work', access: 'read-write' },
    approval: { require: ['*'] },
  };
  server.scratch.write('work/a', 'text');
  const code = 'import fs from "node:fs/promises"; return await fs.readFile("a", "utf8")';
  const waiting = await server.scratch.run(code, { config, flags: ['--approve', 'later'] });
  const updatedAt = async () => Date.parse((await server.list())[0].updatedAt);
  const before = await updatedAt();
  await eventually(() => Date.now() > before + 1);
  const reply = await server
    .as(server.approverToken)
    .post(`/v1/runs/${waiting.runId}/resume`, { reject: callIds(waiting) });
  assert.deepEqual(
    [reply.status, reply.body.pending, reply.body.calls[0].decision],
    [202, [], 'rejected'],
  );
  assert.ok((await updatedAt()) > before);
  await server.stop();
});

test("a grant is made by an approver, and is one tenant's alone", async (t) => {
  const { server, agent, person, stranger } = await serveShop(t);
  const code = 'await shop.cancel({ id: 1 }); await shop.cancel({ id: 2 })';
  const waiting = await agent.run(code);
  const resume = (client) =>
    client.post(`/v1/runs/${waiting.runId}/resume`, { approve: callIds(waiting), scope: 'always' });
  assertProblem(await resume(agent), 403);
  assert.equal((await resume(person)).body.status, 'ok');
  assert.deepEqual(
    [(await agent.run(code)).status, (await stranger.run(code)).status],
    ['ok', 'pending'],
  );

  const [grant] = (await agent.get('/v1/grants')).body.grants;
  assert.deepEqual([grant.fn, (await stranger.get('/v1/grants')).body.grants], ['shop.cancel', []]);
  assertProblem(await stranger.send('DELETE', `/v1/grants/${grant.id}`), 404);
  assertProblem(await agent.send('DELETE', `/v1/grants/${grant.id}`), 403);
  assert.deepEqual((await person.send('DELETE', `/v1/grants/${grant.id}`)).body.grants, [grant]);
  assert.equal((await agent.run(code)).status, 'pending');
  await server.stop();
});

test('a session keeps its variables until it is ended', async (t) => {
  const server = await serve(t);
  const session = 'ada@acme:1';
  await server.run('const n = 41', { session });
  assert.equal((await server.run('n + 1', { session })).value, 42);
  assertProblem(await server.post('/v1/runs', { code: 'n', session: 'a/b' }), 400);

  const { sessions } = (await server.get('/v1/sessions')).body;
  assert.deepEqual(
    sessions.map(({ name, runs }) => [name, runs]),
    [[session, 2]],
  );
  const address = `/v1/sessions/${encodeURIComponent(session)}`;
  assert.deepEqual((await server.send('DELETE', address)).body, { sessions });
  assertProblem(await server.send('DELETE', address), 404);
  assert.equal((await server.run('typeof n', { session })).value, 'undefined');
  await server.stop();
});

test('a token sees only its servers and tools, and signs in only if it may approve', async (t) => {
  const scratch = new Scratch(t);
  const { url } = await protectedServer(t);
  const files = referenceServer('filesystem', scratch.dir);
  const mcpServers = { files, 'my notes': { url }, other: { url } };
  const tokens = [
    { token: 'reader', tenant: 'a', tools: ['files.read_*'], approve: true },
    { token: 'agent', tenant: 'a' },
    { token: 'approver', tenant: 'a', approve: true },
  ];
  const approval = { require: ['files.move_file'], deny: ['files.edit_file'] };
  const server = await serve(t, { mcpServers, tokens, approval }, { scratch });
  const [reader, agent, approver] = tokens.map(({ token }) => server.as(token));
  const servers = async (client) => (await client.get('/v1/servers')).body.servers;
  const states = async () => (await servers(agent)).map(({ state }) => state).join();
  const policies = async (client, query = '') => {
    const { tools } = (await client.get(`/v1/tools?${new URLSearchParams({ query })}`)).body;
    return Object.fromEntries(tools.map(({ fn, policy }) => [fn, policy]));
  };
  await eventually(async () => (await states()) === 'up,down,down');

  const all = await policies(agent);
  assert.deepEqual(
    ['read_file', 'write_file', 'move_file', 'edit_file'].map((name) => all[`files.${name}`]),
    ['allow', 'ask', 'require', undefined],
  );
  assert.equal(Object.keys(await policies(agent, 'move or rename'))[0], 'files.move_file');
  const readable = Object.keys(all).filter((fn) => fn.startsWith('files.read_'));
  assert.deepEqual(Object.keys(await policies(reader)), readable);
  assert.equal((await policies(reader, 'files.write_file'))['files.write_file'], undefined);
  assert.deepEqual(
    (await servers(reader)).map(({ name, tools }) => [name, tools]),
    [['files', readable.length]],
  );
  assertProblem(await agent.get(`/v1/tools?query=${'a'.repeat(1025)}`), 400, /1024 bytes/);
  assert.equal((await agent.get('/v1/tools?query=%ff%00%')).status, 200);

  const write = JSON.stringify({ path: scratch.path('note'), content: '' });
  const waiting = await agent.run(`await files.write_file(${write})`);
  await approver.resume(waiting.runId, { approve: callIds(waiting), scope: 'always' });
  assert.equal((await agent.get('/v1/grants')).body.grants.length, 1);
  assert.deepEqual((await reader.get('/v1/grants')).body.grants, []);

  const path = '/v1/servers/my%20notes/sign-in';
  assertProblem(await agent.post(path), 403, /may not sign in/);
  assertProblem(await reader.post(path), 404);
  assertProblem(await approver.post('/v1/servers/files/sign-in'), 400, /does not use OAuth/);
  assertProblem(await approver.post(path, '[]'), 400, /the body/);
  assertProblem(await approver.post(path, { address: 'x' }), 409, /no sign-in/);
  const end = async (path, choice) => {
    const { link } = (await approver.post(path)).body;
    assertProblem(await approver.post(path, { address: link }), 400, /the link itself/);
    return approver.post(path, { address: await choose(link, choice) });
  };
  assertProblem(await end('/v1/servers/other/sign-in', 'Deny'), 502, /access_denied/);
  assert.match((await servers(agent))[2].signInProblem, /access_denied/);
  await approver.post(path);
  assert.deepEqual((await end(path, 'Allow')).body, {});
  await eventually(async () => (await states()) === 'up,up,down');
  assertProblem(await approver.post(path), 409, /is signed in/);
  // One that is under way does not hold up the end.
  await approver.post('/v1/servers/other/sign-in');
  await server.stop();
});

test('the pages and the description are served, and every operation of it was tried', async (t) => {
  const server = await serve(t);
  const page = await server.get('/');
  assert.equal(page.type, 'text/html');
  assert.equal(
    (await server.get('/', { headers: { 'if-none-match': page.headers.etag } })).status,
    304,
  );
  assert.deepEqual((await server.get('/openapi.json')).body, openapi);
  const { caps } = (await server.get('/v1/status')).body;
  assert.deepEqual(Object.keys(caps), Object.keys(openapi.components.schemas.Caps.properties));
  await Promise.all(['/healthz', '/readyz', '/metrics'].map((path) => server.get(path)));
  await server.post('/mcp', { jsonrpc: '2.0', id: 1, method: 'ping' });

  for (const { operationId, responses } of Object.values(openapi.paths).flatMap(Object.values)) {
    if (responses) assert.ok(Client.checked.has(`${operationId} 200`), operationId);
  }
  await server.stop();
});
