// An edited program, run against the journal of one that failed.
import assert from 'node:assert/strict';
import test from 'node:test';

import { allText, connect, runIdIn } from '../gateway/client.mjs';
import { CONFLICT, MISSING, Shop, idsOf, openStore } from '../store/support.mjs';
import { Scratch } from '../support/hutch.mjs';
import { mockServer } from '../support/servers.mjs';

async function setUp(t) {
  const shop = new Shop();
  return { shop, host: (await openStore(t, 'sqlite')).start(shop) };
}

test('a call that succeeded is replayed once for each time, whatever the order of keys', async (t) => {
  const { shop, host } = await setUp(t);
  const mail = 'await shop.note({ to: "a", body: { x: 1, y: 2 } });';
  const failed = await host.run(`${mail} ${mail} null.x`);
  const same = 'await shop.note({ body: { y: 2, x: 1 }, to: "a" });';
  const code = `await shop.note({ to: "b" }); ${same} ${same} ${same}`;
  const { calls } = await host.run(code, { retryOf: failed.runId });
  assert.deepEqual(
    calls.map((call) => call.decision),
    [undefined, 'replayed', 'replayed', undefined],
  );
  assert.deepEqual(
    shop.inputsOf('note').map(({ to }) => to),
    ['a', 'a', 'b', 'a'],
  );
});

test('a call that failed is made again, and an approved one is not asked about again', async (t) => {
  const { shop, host } = await setUp(t);
  shop.answer = (fn, input) =>
    fn === 'shop.note' && shop.calls.length < 3 ? new Error('busy') : input;
  const code = 'return [await shop.pay(1), await shop.note(2)]';
  const failed = await host.run(code, { approval: 'all' });
  assert.deepEqual((await host.run(code, { retryOf: failed.runId })).value, [1, 2]);
  assert.deepEqual([shop.inputsOf('pay'), shop.inputsOf('note')], [[1], [2, 2]]);
});

test('results are passed down a chain of retries, and across a wait', async (t) => {
  const { shop, host } = await setUp(t);
  const first = await host.run('await shop.note(1); await shop.note(2); null.x');
  const second = await host.run('a syntax error', { retryOf: first.runId });
  const code = 'await shop.note(1); await shop.pay(0); await shop.note(2); await shop.note(1)';
  const third = await host.run(code, { retryOf: second.runId });
  assert.equal((await host.resume(third.runId, { approve: idsOf(third) })).status, 'ok');
  assert.deepEqual(shop.inputsOf('note'), [1, 2, 1]);
});

test('only a stored run that has ended can be retried', async (t) => {
  const { shop, host } = await setUp(t);
  const { runId } = await host.run('await shop.pay(1)');
  await assert.rejects(host.run('await shop.note(1)', { retryOf: runId }), { code: CONFLICT });
  await assert.rejects(host.run('await shop.note(1)', { retryOf: '0'.repeat(20) }), {
    code: MISSING,
  });
  assert.deepEqual(shop.calls, []);
});

test('a call during which its server died is not sent by a retry', async (t) => {
  const scratch = new Scratch(t);
  const server = mockServer(scratch, { tools: { send: { exit: 1 }, ping: {} } });
  const { call } = await connect(t, scratch, { config: { mcpServers: { mail: server.entry } } });
  const code = 'await mail.ping(); await mail.send({ to: "a" })';
  const retryOf = runIdIn(await call('execute', { code }));
  assert.match(allText(await call('execute', { code, retryOf })), /OutcomeUnknown.*not sent again/);
  assert.equal(server.received('tools/call').length, 2);
});
