// The gateway on /mcp, with the official clients and the conformance suite.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { allText, connect, kinds, runIdIn } from '../gateway/client.mjs';
import { eventually, root } from '../support/hutch.mjs';
import { assertProblem, callIds, serve } from '../support/serve.mjs';
import { callsOf, serveShop, shopTools } from './support.mjs';

const open = (t, { url, token }, options) =>
  connect(t, undefined, { url: `${url}/mcp`, token, ...options });
const CANCEL = 'await shop.cancel({ id: 1 }); return "done"';

test('each client lists, searches and executes, and a person approves over the API', async (t) => {
  const { server, shop, agent, person, stranger, reader } = await serveShop(t);
  for (const [done, kind] of kinds.entries()) {
    let asked = 0;
    const gateway = await open(t, agent, { kind, onElicit: () => (asked++, { action: 'accept' }) });
    assert.match(JSON.stringify(await gateway.client.listTools()), /cancel/);
    assert.match(await gateway.search('list'), /list\(/);
    assert.equal(allText(await gateway.execute('return (await shop.list()).secretField')), '1');

    const reply = await gateway.execute(CANCEL);
    const runId = runIdIn(reply);
    assert.match(allText(reply), /Runs page/);
    assert.match(allText(await gateway.resume(runId)), /pending/);
    assert.deepEqual([asked, callsOf(shop, 'cancel').length], [0, done]);
    assert.equal((await (await open(t, stranger, { kind })).resume(runId)).isError, true);
    await person.resume(runId, { approve: callIds(await person.resume(runId)) });
    assert.equal(allText(await gateway.resume(runId)), 'done');
    assert.doesNotMatch(
      JSON.stringify(await (await open(t, reader, { kind })).client.listTools()),
      /cancel\(/,
    );
  }
  assertProblem(await agent.get('/mcp'), 405);
  await server.stop();
});

test("a modern client's answer approves on any replica, but only with a token that may", async (t) => {
  const { server, shop, agent, person } = await serveShop(t);
  const config = JSON.parse(fs.readFileSync(server.child.spawnargs.at(-1)));
  const replica = await serve(t, config, { scratch: server.scratch });
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientCapabilities': { elicitation: {} },
  };
  const headers = {
    'mcp-protocol-version': '2026-07-28',
    'mcp-method': 'tools/call',
    'mcp-name': 'execute',
  };
  const call = async (client, more) => {
    const params = { name: 'execute', arguments: { code: CANCEL }, _meta, ...more };
    const reply = await client.post(
      '/mcp',
      { jsonrpc: '2.0', id: 1, method: 'tools/call', params },
      { headers },
    );
    assert.equal(reply.headers['mcp-session-id'], undefined);
    return reply.body.result;
  };
  const { requestState, inputRequests } = await call(person);
  const answer = {
    requestState,
    inputResponses: { [Object.keys(inputRequests)[0]]: { action: 'accept' } },
  };
  assert.match(allText(await call(agent, answer)), /pending/);
  assert.deepEqual(callsOf(shop, 'cancel'), []);
  assert.equal(allText(await call(replica.as(person.token), answer)), 'done');

  const gateway = await open(t, person, {
    kind: 'modern',
    onElicit: () => ({ action: 'accept', content: {} }),
  });
  assert.equal(allText(await gateway.execute(CANCEL)), 'done');
  assert.equal(callsOf(shop, 'cancel').length, 2);
  await Promise.all([server.stop(), replica.stop()]);
});

test('a modern client hears of progress and of new tools, and cancels by leaving', async (t) => {
  const progress =
    '{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":$ID,"progress":1}}';
  const tools = {
    ...shopTools,
    slow: { before: [progress] },
    grow: { change: { tools: { newcomer: {} } } },
  };
  const { server, shop, agent } = await serveShop(t, {}, tools);
  let changes = 0;
  const gateway = await open(t, agent, { kind: 'modern', onToolsChanged: () => changes++ });
  const heard = [];
  await gateway.execute('await shop.slow()', { onprogress: (step) => heard.push(step) });
  assert.equal(heard[0].progress, 1);

  const controller = new AbortController();
  const hanging = gateway.execute('await shop.hang()', { signal: controller.signal });
  await eventually(() => callsOf(shop, 'hang').length);
  controller.abort();
  await assert.rejects(hanging);
  await eventually(() => shop.received('notifications/cancelled').length);

  await gateway.client.listTools();
  const before = changes;
  await gateway.execute('await shop.grow()');
  await eventually(() => changes > before);
  await server.stop(); // the open subscription must not hold up the drain
});

test("a legacy client's run outlives its connection", async (t) => {
  const server = await serve(t);
  const code = 'await new Promise((done) => setTimeout(done, 1000))';
  const call = {
    jsonrpc: '2.0',
    id: 1,
    method: 'tools/call',
    params: { name: 'execute', arguments: { code } },
  };
  const controller = new AbortController();
  server.post('/mcp', call, { signal: controller.signal }).catch(() => {});
  await eventually(async () => (await server.list()).length);
  controller.abort();
  await server.stop();
  assert.equal((await eventually(() => server.audit()[0])).status, 'ok');
});

// tests/serve/conformance/ lists what the suite has besides, and why it cannot pass.
const scenarios = {
  '2025-11-25': ['server-initialize', 'ping', 'tools-list', 'dns-rebinding-protection'],
  '2026-07-28': [
    'tools-list',
    'server-sse-multiple-streams',
    'dns-rebinding-protection',
    'http-header-validation',
  ],
};

for (const [revision, names] of Object.entries(scenarios)) {
  test(`conformance as a server of ${revision}`, async (t) => {
    const server = await serve(t);
    const args = [
      [path.join(root, 'node_modules/@modelcontextprotocol/conformance/dist/index.js'), 'server'],
      ['--url', `${server.url}/mcp`],
      ['--requirements', revision],
      ['--expected-failures', path.join(root, `tests/serve/conformance/${revision}.yaml`)],
    ];
    const command = path.join(root, '.deps/node/bin/node');
    const { status, stdout, stderr } = await server.scratch.exec(args.flat(), { command });
    assert.equal(status, 0, stdout + stderr);
    for (const name of names) assert.match(stdout, new RegExp(`✓ ${name}: [1-9]`));
    await server.stop();
  });
}
