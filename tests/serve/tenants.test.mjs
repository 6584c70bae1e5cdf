// Tokens, what each may do and see, and who is kept out.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { allText, connect } from '../gateway/client.mjs';
import { listen } from '../support/browser.mjs';
import { eventually, Scratch } from '../support/hutch.mjs';
import { assertProblem, callIds, serve } from '../support/serve.mjs';
import { mockServer } from '../support/servers.mjs';
import { BUSY, callsOf, linger, QUEUED, serveShop, shopTools, tokens } from './support.mjs';

test('only a token that may approve decides, and only for its tenant', async (t) => {
  const { server, shop, agent, person, stranger } = await serveShop(t);
  for (const authorization of [
    'Bearer agent-of-',
    'Bearer agent-of-aa',
    'Bearer',
    'Basic agent-of-a',
    '',
  ]) {
    assertProblem(await server.get('/v1/runs', { headers: { authorization } }), 401);
  }
  for (const path of ['/v1/runs', '/v1/types', '/mcp']) {
    const reply = await server.post(path, {});
    assertProblem(reply, 401);
    assert.match(reply.headers['www-authenticate'], /^Bearer/);
  }
  assert.equal(server.approverToken, undefined);

  const code =
    'return Promise.all([1, 2, 3].map((id) => shop.cancel({ id }).catch((e) => e.name)))';
  const [waiting, recent] = [await agent.run(code), await agent.run('1')];
  const [first, second, third] = callIds(waiting);
  const resume = `/v1/runs/${waiting.runId}/resume`;
  assertProblem(await agent.post(resume, { approve: [first] }), 403);
  assertProblem(await agent.post(resume, { reject: [first] }), 403);
  assertProblem(await agent.post(resume, { results: { [first]: 1 } }), 400);
  assertProblem(await stranger.post(resume, { approve: [first] }), 404);
  assertProblem(await stranger.post('/v1/runs', { code, retryOf: waiting.runId }), 404);
  for (const { runId } of [waiting, recent]) {
    assertProblem(await stranger.get(`/v1/runs/${runId}`), 404);
    assertProblem(await stranger.send('DELETE', `/v1/runs/${runId}`), 404);
  }
  assert.deepEqual(await stranger.list(), []);
  assert.equal((await stranger.get('/v1/status')).body.latencyMs.runs, 0);
  assert.equal((await agent.resume(waiting.runId)).status, 'pending');
  assert.deepEqual(callsOf(shop, 'cancel'), []);

  assert.deepEqual(callIds(await person.resume(waiting.runId, { approve: [first] })), [
    second,
    third,
  ]);
  await person.resume(waiting.runId, { approve: [second], reject: [third] });
  assert.deepEqual((await agent.resume(waiting.runId)).value, [{}, {}, 'ApprovalRejected']);
  assert.deepEqual(callsOf(shop, 'cancel'), [{ id: 1 }, { id: 2 }]);
  assert.deepEqual(
    (await agent.run(code, { approval: 'deny' })).value,
    Array(3).fill('ApprovalRejected'),
  );
  await server.stop();
});

test('a token keeps to its tools, and a tenant to its files and learned types', async (t) => {
  const workspace = { root: new Scratch(t).dir, access: 'read-write' };
  const { server, shop, agent, person, stranger, reader } = await serveShop(t, { workspace });
  assert.deepEqual((await reader.run('Object.keys(shop)')).value, ['list']);
  assert.doesNotMatch((await reader.get('/v1/types')).body, /cancel/);
  // A wider token that resumes the run does not widen it.
  const narrow = await reader.run('await wait(); await shop.hang()', { functions: ['wait', '*'] });
  const resumed = await person.resume(narrow.runId, { results: { [callIds(narrow)[0]]: 1 } });
  assert.deepEqual([resumed.status, callsOf(shop, 'hang')], ['error', []]);

  const files = 'import fs from "node:fs/promises";';
  await agent.run(`${files} await fs.writeFile("mine", "a")`);
  assert.deepEqual((await person.run(`${files} return await fs.readdir(".")`)).value, ['mine']);
  assert.deepEqual((await stranger.run(`${files} return await fs.readdir(".")`)).value, []);

  await eventually(async () => {
    await agent.run('await shop.list()');
    return /secretField/.test((await person.get('/v1/types')).body);
  });
  assert.doesNotMatch((await stranger.get('/v1/types')).body, /secretField/);
  await server.stop();
});

const narrowTokens = [
  ...tokens,
  { token: 'narrow', tenant: 'a', approve: true, tools: ['shop.refund'] },
];
const gatedTools = { ...shopTools, refund: { annotations: { destructiveHint: true } } };

test('a token revokes only the grants that it can list', async (t) => {
  const { server, person } = await serveShop(t, { tokens: narrowTokens }, gatedTools);
  const narrow = server.as('narrow');
  const waiting = await person.run('await Promise.all([shop.cancel(), shop.refund()])');
  await person.resume(waiting.runId, { approve: callIds(waiting), scope: 'always' });
  const grantsOf = async (client) => (await client.get('/v1/grants')).body.grants;
  const { id } = (await grantsOf(person)).find(({ fn }) => fn === 'shop.cancel');

  for (const which of [id, 'shop.cancel', `x%20${id}`]) {
    assertProblem(await narrow.send('DELETE', `/v1/grants/${which}`), 404);
  }
  assert.equal((await grantsOf(person)).length, 2);
  const listed = await grantsOf(narrow);
  assert.deepEqual((await narrow.send('DELETE', '/v1/grants/*')).body.grants, listed);
  assert.deepEqual(
    [listed.map(({ fn }) => fn), (await grantsOf(person)).map(({ fn }) => fn)],
    [['shop.refund'], ['shop.cancel']],
  );
  await server.stop();
});

test('a token decides only the calls of its own tools', async (t) => {
  const { server, shop, agent, person } = await serveShop(t, { tokens: narrowTokens }, gatedTools);
  const narrow = server.as('narrow');
  const waiting = await agent.run('await shop.cancel()');
  const [call] = callIds(waiting);
  const resume = `/v1/runs/${waiting.runId}/resume`;
  for (const answers of [
    { approve: [call], scope: 'always' },
    { reject: [call], stop: true },
    { invalid: { [call]: 'no' } },
  ]) {
    assertProblem(await narrow.post(resume, answers), 403, /do not include shop\.cancel/);
  }
  assertProblem(await narrow.post(resume, { approve: [`${waiting.runId}-2`] }), 400);

  const gateway = await connect(t, undefined, {
    url: `${server.url}/mcp`,
    token: 'narrow',
    kind: 'modern',
    onElicit: () => ({ action: 'accept', content: {} }),
  });
  assert.match(allText(await gateway.resume(waiting.runId)), /do not include shop\.cancel/);
  assert.deepEqual(callIds(await agent.resume(waiting.runId)), [call]);
  assert.deepEqual(
    [callsOf(shop, 'cancel'), (await person.get('/v1/grants')).body.grants],
    [[], []],
  );

  assert.equal(allText(await gateway.execute('await shop.refund(); return "done"')), 'done');
  const own = await narrow.run('await pay()', { functions: { pay: { approval: true } } });
  assert.equal((await narrow.resume(own.runId, { approve: callIds(own) })).pending[0].kind, 'call');
  await server.stop();
});

test("another front's host function is not an HTTP client's own", async (t) => {
  const { server, agent, person } = await serveShop(t, { tokens: narrowTokens }, gatedTools);
  const narrow = server.as('narrow');
  const code = 'await users.remove()';
  const functions = [{ name: 'users.remove', approval: true }];
  const params = { code, functions, tenant: 'a', approval: 'later' };
  const rpc = server.scratch.start(['rpc']);
  rpc.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'run', params })}\n`);
  const [line] = await once(createInterface({ input: rpc.stdout }), 'line');
  const waiting = JSON.parse(line).result;
  const [call] = callIds(waiting);
  const resume = `/v1/runs/${waiting.runId}/resume`;
  assertProblem(await narrow.post(resume, { approve: [call] }), 403, /users\.remove/);
  assertProblem(await agent.post(resume, { invalid: { [call]: 'no' } }), 403, /users\.remove/);

  const own = await narrow.run(code, { functions: { 'users.remove': { approval: true } } });
  const always = { approve: callIds(own), scope: 'always' };
  assertProblem(await narrow.post(`/v1/runs/${own.runId}/resume`, always), 403, /scope run/);

  assert.equal((await person.post(resume, { approve: [call], scope: 'always' })).status, 202);
  assert.deepEqual((await narrow.get('/v1/grants')).body.grants, []);
  assertProblem(await narrow.send('DELETE', '/v1/grants/*'), 404);
  assert.equal((await person.get('/v1/grants')).body.grants.length, 1);
  await server.stop();
});

test('a decision is kept if its client leaves before the run is resumed', async (t) => {
  const { server, shop, agent, person } = await serveShop(t, { pool: { max: 1 } });
  const waiting = await agent.run('await shop.cancel(); return "done"');
  const other = linger(agent);
  await server.untilMetric(BUSY, 1);
  const leaving = new AbortController();
  const decision = { approve: callIds(waiting) };
  const sent = person.post(`/v1/runs/${waiting.runId}/resume`, decision, {
    signal: leaving.signal,
  });
  await server.untilMetric(QUEUED, 1);
  leaving.abort();
  await assert.rejects(sent);
  await eventually(async () => (await agent.get(`/v1/runs/${waiting.runId}`)).body.resumable);
  assert.deepEqual(callsOf(shop, 'cancel'), []);
  other.leave();
  assert.equal((await agent.resume(waiting.runId)).value, 'done');
  await server.stop();
});

test("a token's tools name a call as its server or its module does, and may be none", async (t) => {
  const scratch = new Scratch(t);
  const shop = mockServer(scratch, {
    tools: { 'pay-all': { annotations: { destructiveHint: true } } },
  });
  const approver = (token, tools) => ({ token, tenant: 'a', approve: true, tools });
  const config = {
    mcpServers: { 'my-shop': shop.entry },
    workspace: { root: new Scratch(t).dir },
    approval: { require: ['node:fs.writeFile'] },
    tokens: [approver('both', ['my-shop.pay-all', 'node:fs.*']), approver('none', [])],
  };
  const server = await serve(t, config, { scratch });
  for (const code of [
    'my_shop.pay_all()',
    '(await import("node:fs/promises")).writeFile("a", "")',
  ]) {
    const waiting = await server.as('both').run(`await ${code}`);
    const answers = { approve: callIds(waiting) };
    assertProblem(await server.as('none').post(`/v1/runs/${waiting.runId}/resume`, answers), 403);
    assert.equal((await server.as('both').resume(waiting.runId, answers)).status, 'ok');
    assert.equal((await server.as('both').resume(waiting.runId, answers)).status, 'ok');
  }
  await server.stop();
});

test("without the right to approve, a token calls only its own function's input invalid", async (t) => {
  const { server, agent } = await serveShop(t);
  const waiting = await agent.run(
    'return Promise.all([shop.cancel(), pay()].map((call) => call.catch((e) => e.code)))',
    { functions: { pay: { approval: true } } },
  );
  const idOf = (name) => waiting.pending.find(({ fn }) => fn === name).callId;
  const invalid = (name) => ({ invalid: { [idOf(name)]: 'no' } });
  assertProblem(await agent.post(`/v1/runs/${waiting.runId}/resume`, invalid('shop.cancel')), 403);
  assert.deepEqual(callIds(await agent.resume(waiting.runId, invalid('pay'))), [
    idOf('shop.cancel'),
  ]);
  await server.stop();
});

test("a token's tools bound the workspace, the modules and fetch too", async (t) => {
  let requests = 0;
  const { url } = await listen(t, (_, response) => response.end(`${++requests}`));
  const server = await serve(t, {
    workspace: { root: new Scratch(t).dir },
    network: { allow: [{ host: new URL(url).host }] },
    modules: { lib: 'export default 7', 'ws:artifacts': { root: new Scratch(t).dir } },
    tokens: [
      { token: 'none', tenant: 'a', tools: ['shop.*'] },
      { token: 'some', tenant: 'a', tools: ['node:fs.readdir', 'fetch.*', 'ws:artifacts.list'] },
    ],
  });
  const code = `const fs = () => import('node:fs/promises');
    const tries = [
      async () => (await import('lib')).default,
      async () => hutch.search('list'),
      async () => (await fs()).readdir('.'),
      async () => (await import('ws:artifacts')).list(),
      async () => fetch(input),
      async () => (await fs()).writeFile('a', ''),
      async () => (await import('ws:artifacts')).create('a'),
    ];
    return (await Promise.allSettled(tries.map((go) => go()))).map(({ reason }) => +!reason).join('')`;
  const worked = async (token) => (await server.as(token).run(code, { input: url })).value;
  assert.deepEqual([await worked('none'), requests], ['1100000', 0]);
  assert.deepEqual([await worked('some'), requests], ['1111100', 1]);
  assert.doesNotMatch((await server.as('none').get('/v1/types')).body, /ws:artifacts/);
  await server.stop();
});

test('without tokens, only the link that was printed approves', async (t) => {
  const server = await serve(t);
  assert.ok(server.stderr().includes(`${server.url}/#token=${server.approverToken}`));
  const waiting = await server.run('await f()', { functions: { f: { approval: true } } });
  const decision = { approve: callIds(waiting) };
  assertProblem(await server.post(`/v1/runs/${waiting.runId}/resume`, decision), 401, /printed/);
  for (const token of ['wrong', '\t']) assertProblem(await server.as(token).get('/v1/runs'), 401);
  const { pending } = await server.as(server.approverToken).resume(waiting.runId, decision);
  assert.equal(pending[0].kind, 'call');
  await server.stop();
});

test(
  'without tokens, another user of the machine needs the printed token',
  { skip: process.getuid() !== 0 && 'only root can act as another user' },
  async (t) => {
    for (const host of ['127.0.0.1', '::1']) {
      if (host === '::1' && !fs.existsSync('/proc/net/if_inet6')) continue;
      const server = await serve(t, {}, { flags: ['--host', host] });
      const asNobody = async (path, token) => {
        const code = `process.setuid(65534);
          const headers = ${JSON.stringify(token ? { authorization: `Bearer ${token}` } : {})};
          fetch('${server.url}${path}', { headers }).then(({ status }) => console.log(status));`;
        return Number(
          (await server.scratch.exec(['-e', code], { command: process.execPath })).stdout,
        );
      };
      assert.equal(await asNobody('/v1/runs'), 401);
      assert.equal(await asNobody('/v1/runs', server.approverToken), 200);
      assert.equal(await asNobody('/healthz'), 200);
      assert.equal((await server.run('1 + 1')).value, 2);
    }
  },
);

test('a foreign page cannot drive the server, and a listed one can', async (t) => {
  const server = await serve(t, { http: { hosts: ['hutch.test'], origins: ['https://app.test'] } });
  const { host, port } = new URL(server.url);
  const post = (headers, path = '/v1/runs') => server.post(path, { code: '1' }, { headers });
  for (const headers of [
    { host: `evil.test:${port}` },
    { host: `evil.test:${port}`, origin: `http://evil.test:${port}` },
    { host: 'localhost.evil.test' },
    { origin: 'https://evil.test' },
    { origin: 'http://127.0.0.1:1' },
    { origin: 'https://app.test.evil.test' },
    { origin: 'null' },
  ]) {
    for (const path of ['/v1/runs', '/mcp']) assertProblem(await post(headers, path), 403);
  }
  assert.deepEqual(await server.list(), []);
  for (const headers of [
    { origin: `http://${host}` },
    { host: `localhost:${port}` },
    { host: 'Hutch.test', origin: 'https://hutch.test' },
  ]) {
    assert.equal((await post(headers)).status, 200);
  }
  const origin = 'https://app.test';
  assert.equal((await post({ origin })).headers['access-control-allow-origin'], origin);
  const asking = { origin, 'access-control-request-headers': 'authorization' };
  const { status, headers } = await server.send('OPTIONS', '/v1/runs', { headers: asking });
  assert.deepEqual([status, headers['access-control-allow-headers']], [204, 'authorization']);
  await server.stop();
});

test('a bad config is refused by name, and never shows a token', async (t) => {
  const scratch = new Scratch(t);
  const token = 'hunter2-hunter2';
  for (const [config, message, flags = []] of [
    [{}, /not a loopback.*tokens/, ['--host', '0.0.0.0']],
    [{ tokens: [] }, /not a loopback/, ['--host', '0.0.0.0']],
    [{ tokens: [{ token }] }, /tokens\[0\].*tenant/],
    [{ tokens: [token] }, /tokens\[0\]/],
    [{ tokens: { token } }, /array/],
    [{ tokens: [{ token, tenant: 'a', tool: [] }] }, /tool/],
    [{ tokens: [{ token, tenant: 'a', approve: 'no' }] }, /approve/],
    [{ tokens: [1, 2].map((n) => ({ token, tenant: `t${n}` })) }, /same token/],
    [{ http: { origins: ['*'] } }, /origins/],
    [{ http: { maxBody: 1 } }, /maxBody/],
    [{ http: { audit: 'no/such/folder' } }, /audit/],
  ]) {
    const file = scratch.write('hutch.json', config);
    const { status, stderr } = await scratch.exec([
      'serve',
      '--port',
      '0',
      '--config',
      file,
      ...flags,
    ]);
    assert.equal(status, 2, stderr);
    assert.match(stderr, message);
    assert.ok(!stderr.includes(token));
  }
});
