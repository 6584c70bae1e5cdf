// An edited program, run against the journal of one that failed.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';

import { allText, connect, runIdIn } from '../gateway/client.mjs';
import { CONFLICT, MISSING, Shop, idsOf, openStore } from '../store/support.mjs';
import { Scratch } from '../support/hutch.mjs';
import { mockServer } from '../support/servers.mjs';

async function setUp(t) {
  const shop = new Shop();
  shop.functions.push({ name: 'shop.look', readOnly: true }, { name: 'mail.send', approval: true });
  return { shop, host: (await openStore(t, 'sqlite')).start(shop) };
}

test('a call that succeeded is replayed once for each time, whatever the order of keys', async (t) => {
  const { shop, host } = await setUp(t);
  const mail = 'await shop.note({ to: "a", body: { x: 1, y: 2 } });';
  const failed = await host.run(`${mail} ${mail} null.x`);
  const same = 'await shop.note({ body: { y: 2, x: 1 }, to: "a" });';
  const code = `${same} ${same} await shop.note({ to: "b" }); ${same}`;
  const { calls } = await host.run(code, { retryOf: failed.runId });
  assert.deepEqual(
    calls.map((call) => call.decision),
    ['replayed', 'replayed', undefined, undefined],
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
  const code = 'await shop.note(1); await shop.note(2); await shop.pay(0); await shop.note(1)';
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

/** `shop.note` opens a page, and `shop.look` reads the open one. */
async function setUpBrowser(t) {
  const { shop, host } = await setUp(t);
  const browser = { page: 0 };
  shop.answer = (fn, input) => (fn === 'shop.note' ? (browser.page = input) : browser.page);
  return { shop, host, browser };
}

const visit = (selector) =>
  `const seen = []; for (const n of [1, 2, 3]) { await shop.note(n); seen.push(await shop.look("${selector}")) }`;

for (const [selector, cause] of [
  ['h1', /now gives another answer/],
  ['h2', /is a new read/],
]) {
  test(`a retry does not read from a server that is further on: ${cause.source}`, async (t) => {
    const { shop, host } = await setUpBrowser(t);
    const failed = await host.run(`${visit('h1')} null.x`);
    const code = `try { ${visit(selector)} return seen } catch { return "caught" }`;
    const retry = await host.run(code, { retryOf: failed.runId });
    assert.equal(retry.error.name, 'RetryConflict');
    assert.match(retry.error.message, cause);
    assert.match(
      retry.error.message,
      /without retryOf.*\n- shop.note\(1\)\n- shop.note\(2\)\n- shop.note\(3\)$/,
    );
    const again = await host.run(code, { retryOf: retry.runId });
    assert.equal(again.error.name, 'RetryConflict');
    assert.deepEqual(shop.inputsOf('note'), [1, 2, 3]);
  });
}

test('a read is sent again, and may differ once no recorded effect lies ahead', async (t) => {
  const { host, browser } = await setUpBrowser(t);
  const code = 'await shop.note(1); return await shop.look()';
  const failed = await host.run(code.replace('return', '') + '; null.x');
  browser.page = 7;
  assert.equal((await host.run(code, { retryOf: failed.runId })).value, 7);
});

test('a read that gives the same answer lets the retry go on', async (t) => {
  const { shop, host } = await setUp(t);
  const code = 'await shop.look(); await shop.note(1); await shop.look(); await shop.note(2);';
  const failed = await host.run(`${code} null.x`);
  const retry = await host.run(`await shop.look("new"); ${code}`, { retryOf: failed.runId });
  assert.equal(retry.status, 'ok');
  assert.deepEqual([shop.inputsOf('look').length, shop.inputsOf('note')], [5, [1, 2]]);
});

test('a new effect before the recorded ones is not sent', async (t) => {
  const { shop, host } = await setUp(t);
  const failed = await host.run('await shop.note(1); null.x');
  for (const code of ['await shop.note(0); await shop.note(1)', 'void shop.note(0); return 1']) {
    const { error } = await host.run(code, { retryOf: failed.runId });
    assert.match(`${error.name}: ${error.message}`, /^RetryConflict: shop.note is a new effect/);
  }
  assert.deepEqual(shop.inputsOf('note'), [1]);
});

test('calls that are made together may come in any order', async (t) => {
  const { shop, host } = await setUp(t);
  const failed = await host.run('await Promise.all([2, 4].map((n) => shop.note(n))); null.x');
  const code = 'await Promise.all([5, 4, 3, 2, 1].map((n) => shop.note(n)))';
  assert.equal((await host.run(code, { retryOf: failed.runId })).status, 'ok');
  assert.deepEqual(shop.inputsOf('note'), [2, 4, 5, 3, 1]);
});

test('a retry remembers how far it had come across a wait', async (t) => {
  const { shop, host } = await setUp(t);
  const failed = await host.run('await shop.note(1); await shop.note(2); null.x');
  const code = (last) => `await shop.note(1); await mail.send(); await shop.note(${last})`;
  const finish = async (last) => {
    const waiting = await host.run(code(last), { retryOf: failed.runId });
    return host.resume(waiting.runId, { approve: idsOf(waiting) });
  };
  assert.equal((await finish(2)).status, 'ok');
  assert.equal((await finish(3)).error.name, 'RetryConflict');
  assert.deepEqual(shop.inputsOf('note'), [1, 2]);
});

test('a retry repeats no write to the workspace, and loses no edit of a person', async (t) => {
  const scratch = new Scratch(t);
  const file = scratch.write('work/notes', 'a');
  const config = { workspace: { root: 'work' } };
  const start = 'import fs from "node:fs";';
  const retry = async (code, between = () => {}) => {
    const { runId } = await scratch.run(`${start} ${code}; null.x`, { config });
    between();
    return scratch.run(`${start} ${code}`, { config, flags: ['--retry-of', runId] });
  };
  const appended = await retry('fs.appendFileSync("notes", "b")');
  assert.deepEqual(
    [appended.calls.map(({ decision }) => decision), fs.readFileSync(file, 'utf8')],
    [['replayed'], 'ab'],
  );
  const rewrite =
    'fs.writeFileSync("notes", fs.readFileSync("notes") + "c"); fs.appendFileSync("log", "x")';
  const rewritten = await retry(rewrite, () => fs.writeFileSync(file, 'edited'));
  assert.deepEqual(
    [rewritten.error.name, fs.readFileSync(file, 'utf8')],
    ['RetryConflict', 'edited'],
  );
});
