// The SDK against a server: the shared suite from Node and from a page, and what differs there.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import { pipeline } from 'node:stream';
import { test } from 'node:test';
import * as hutch from 'hutch';
import { runSuite } from '../browser/support.mjs';
import suite from '../sdk/suite/index.mjs';
import sessions from '../sdk/suite/sessions.mjs';
import { latch, shop } from '../sdk/suite/support.mjs';
import { launchBrowser } from '../support/browser.mjs';
import { serve } from '../support/serve.mjs';
import { serveShop, tokens } from './support.mjs';

async function open(t, { url }, options) {
  const sandbox = await hutch.createSandbox({ url, token: 'person-of-a', ...options });
  t.after(() => sandbox.dispose());
  return sandbox;
}

test('the shared suite, from Node', async (t) => {
  const server = await serve(t, { tokens });
  const sandbox = await open(t, server);
  for (const [group, cases] of Object.entries({ ...suite, sessions })) {
    for (const [name, run] of Object.entries(cases)) {
      await t.test(`${group}: ${name}`, { timeout: 60_000 }, (t) =>
        run({ hutch, sandbox, open: () => open(t, server), assert }),
      );
    }
  }
  await server.stop();
});

test('the shared suite, from a page of another origin', async (t) => {
  await runSuite(t, await launchBrowser(t), '/tests/sdk/suite/index.mjs', async (origin) => {
    const { url } = await serve(t, { tokens, http: { origins: [origin] } });
    return { url, token: 'person-of-a' };
  });
});

test("the server's tools and the caller's functions are described and called together", async (t) => {
  const { server, agent } = await serveShop(t);
  const sandbox = await open(t, server);
  const functions = { 'notes.add': (note) => note };
  assert.match(sandbox.describe(functions), /shop: \{[^]*notes: \{/);
  const code = 'return notes.add(await shop.list())';
  assert.deepEqual((await sandbox.run({ code, functions })).value, { secretField: 1 });
  assert.equal((await agent.list('?status=ok')).length, 1);
  await server.stop();
});

test('many calls in a row take one worker, and the result has each call and log once', async (t) => {
  const server = await serve(t, { tokens });
  const sandbox = await open(t, server);
  const code = 'for (let i = 1; i <= 20; i++) console.log(await same(i))';
  const { calls, logs } = await sandbox.run({ code, functions: { same: (n) => n } });
  const numbers = Array.from({ length: 20 }, (_, i) => i + 1);
  assert.deepEqual(
    [calls.map(({ input }) => input), logs.map(({ text }) => Number(text))],
    [numbers, numbers],
  );
  const starts = (kind) => server.metric(`hutch_worker_starts_total{kind="${kind}"}`);
  assert.equal((await starts('warm')) + (await starts('cold')), 1);
  await server.stop();
});

test('a wrong option, token or right is refused by name', async (t) => {
  const server = await serve(t, { tokens });
  for (const [options, message] of [
    [{ token: 'wrong' }, /token/],
    [{ token: undefined }, /token/],
    [{ url: undefined }, /url/],
    [{ mcpServers: {} }, /mcpServers/],
    [{ caps: { timeout: 1 } }, /timeout/],
  ]) {
    await assert.rejects(open(t, server, options), { name: 'InvalidConfig', message });
  }
  const agent = await open(t, server, { token: 'agent-of-a', caps: { maxOps: 1 } });
  const { functions } = shop();
  const code = 'await orders.cancel({ id: 1 })';
  const pause = { mode: 'pause', onApproval: () => 'approve' };
  await assert.rejects(agent.run({ code, functions, approval: pause }), { message: /may approve/ });
  await assert.rejects(agent.sessions.end('a\0b'), { name: 'InvalidRun', message: /%00/ });
  const conditional = { pay: { approval: () => false, call() {} } };
  await assert.rejects(agent.run({ code, functions: conditional }), { message: /may approve/ });
  await assert.rejects(agent.run({ code, tenant: 'b' }), { name: 'InvalidRun', message: /"b"/ });
  await assert.rejects(agent.runs.list({ tenant: 'b' }), { name: 'InvalidRun', message: /"b"/ });
  assert.equal((await agent.run({ code: '1', tenant: 'a' })).value, 1);
  const { runId, pending } = await agent.run({ code, functions, approval: { mode: 'later' } });
  const approve = [pending[0].callId];
  await assert.rejects(agent.resume(runId, { approve, functions }), { name: 'BadDecision' });
  await assert.rejects((await open(t, server)).resume(runId, { approve }), {
    message: /orders.cancel/,
  });
  assert.equal((await agent.resume(runId, { functions })).status, 'ok');
  assert.equal(
    (await agent.run({ code: 'for (;;) await orders.list()', functions })).calls.length,
    1,
  );
  await server.stop();
  await assert.rejects(agent.run({ code }), { name: 'SandboxUnavailable' });
});

test('results keep to the size of a request, and calls to maxConcurrentOps', async (t) => {
  const server = await serve(t, { tokens, http: { maxBodyBytes: 1000 } });
  const sandbox = await open(t, server);
  let [now, most] = [0, 0];
  const text = async (size) => {
    most = Math.max(most, ++now);
    await null;
    now--;
    return 'é'.repeat(size);
  };
  const code = `return Promise.all([300, 300, 300, 600, 1].map((size) =>
    text(size).then(({ length }) => length, ({ name }) => name)))`;
  const { value } = await sandbox.run({ code, functions: { text }, caps: { maxConcurrentOps: 2 } });
  assert.deepEqual([value, most], [[300, 300, 300, 'RangeError', 1], 2]);
  await server.stop();
});

/** An address that stays while the server behind it changes, as a load balancer's does. */
async function forward(t, currentServer) {
  const relay = net.createServer((near) => {
    const far = net.connect(new URL(currentServer().url).port, '127.0.0.1');
    pipeline(near, far, near, () => {});
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  t.after(() => relay.close());
  return { url: `http://127.0.0.1:${relay.address().port}`, relay };
}

test('a run goes on when its server is replaced, and logs come once', async (t) => {
  const first = await serve(t, { tokens });
  const second = await serve(t, { tokens }, { scratch: first.scratch });
  let current = first;
  const front = await forward(t, () => current);
  const sandbox = await open(t, front);
  const [called, answer, logs] = [latch(), latch(), []];
  const result = sandbox.run({
    code: 'console.log(1); const n = await get(); console.log(n); return n',
    functions: { get: () => (called.resolve(), answer) },
    onLog: ({ text }) => logs.push(text),
  });
  await called;
  await first.stop();
  answer.resolve(2);
  await once(front.relay, 'connection');
  current = second;
  assert.deepEqual([(await result).value, logs], [2, ['1', '2']]);
});
