// Every release must open a store of format 1, and finish its runs. The store here is built from
// docs/store.md and not by hutch, so nothing in it may be changed to suit a later release.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { describe, test } from 'node:test';

import { Shop, kinds, openStore } from './support.mjs';

const FORMAT_1 = `
  CREATE TABLE hutch_format (version BIGINT NOT NULL);
  INSERT INTO hutch_format VALUES (1);
  CREATE TABLE hutch_runs (
    id TEXT PRIMARY KEY, tenant TEXT NOT NULL, status TEXT NOT NULL, preview BYTES NOT NULL,
    created_ms BIGINT NOT NULL, updated_ms BIGINT NOT NULL, expires_ms BIGINT NOT NULL,
    idempotency_key BYTES, fingerprint TEXT, holder BIGINT NOT NULL, fence BIGINT NOT NULL,
    cancelled BIGINT NOT NULL, parts BIGINT NOT NULL);
  CREATE UNIQUE INDEX hutch_runs_by_key ON hutch_runs (tenant, idempotency_key)
    WHERE idempotency_key IS NOT NULL;
  CREATE INDEX hutch_runs_by_tenant ON hutch_runs (tenant, created_ms, id);
  CREATE INDEX hutch_runs_by_expiry ON hutch_runs (expires_ms);
  CREATE TABLE hutch_journal (
    run_id TEXT NOT NULL REFERENCES hutch_runs ON DELETE CASCADE, part BIGINT NOT NULL,
    entries BYTES NOT NULL, PRIMARY KEY (run_id, part));
  CREATE TABLE hutch_answers (
    run_id TEXT NOT NULL REFERENCES hutch_runs ON DELETE CASCADE, seq BIGINT NOT NULL,
    kind TEXT NOT NULL, entry BYTES NOT NULL, PRIMARY KEY (run_id, seq, kind));`;

const [HAS_BYTES, EFFECTS, APPROVED, LISTED] = [2, 8, 32, 1024];
const ID = '0123456789abcdef0123';

const varint = (n) => (n < 128 ? [n] : [(n % 128) + 128, ...varint(Math.floor(n / 128))]);

function entry(kind, { flags = 0, call = 0, number = 0, name = '', json, bytes } = {}) {
  const parts = [name, JSON.stringify(json) ?? '', bytes ?? ''].map((part) => Buffer.from(part));
  const numbers = [flags | (bytes ? HAS_BYTES : 0), call, number, 0, ...parts.map((p) => p.length)];
  return Buffer.concat([Buffer.from([kind.charCodeAt(0), ...numbers.flatMap(varint)]), ...parts]);
}

const digest = (name, json) =>
  createHash('sha256').update(`${name.length} ${json.length} 0\n${name}${json}`).digest('hex');

const CODE = `const rows = await shop.list();
console.log('listed');
const at = Date.now();
await new Promise((resolve) => setTimeout(resolve, 5));
return shop.pay({ rows, at, input, random: Math.random() });`;

/** The first eight bytes of ChaCha20 with a key of zeros are 76 b8 e0 ad a0 f1 3d 90. */
const RANDOM = Number(0x903df1a0ade0b876n >> 11n) / 2 ** 53;
const PAYMENT = { rows: [7], at: 1_700_000_000_002, input: 'in', random: RANDOM };

const begin = (code) => [
  entry('B', {
    json: {
      seed: Buffer.alloc(32).toString('base64'),
      approval: 'later',
      caps: { timeoutMs: 60000 },
      policy: {},
      namespaces: [{ name: 'shop', ident: 'shop', module: false }],
    },
    bytes: code,
  }),
  entry('I', { json: 'in' }),
  entry('N', { json: ['list', 'note', 'pay'].map((name) => ({ name, ident: name })) }),
];

const waitingRun = (code = CODE) => [
  ...begin(code),
  entry('C', { flags: LISTED, call: 1, name: 'shop.list' }),
  entry('D', { call: 1 }),
  entry('S', { call: 1, json: [7] }),
  entry('L', { name: 'log', bytes: 'listed' }),
  entry('K', { bytes: [1_700_000_000_000, 0, 100, 2].flatMap(varint) }),
  entry('T'),
  entry('K', { bytes: [300, 1].flatMap(varint) }),
  entry('C', { flags: LISTED | EFFECTS, call: 2, name: 'shop.pay', json: PAYMENT }),
  entry('W', { flags: EFFECTS, call: 2 }),
  entry('U', { number: 9, json: { ms: 9, opsUsed: 2 } }),
];

async function build(t, kind, status, entries, answers = []) {
  const store = await openStore(t, kind);
  const literal = (bytes) => (kind === 'sqlite' ? "x'" : "'\\x") + `${bytes.toString('hex')}'`;
  await store.sql(`
    ${FORMAT_1.replaceAll('BYTES', kind === 'sqlite' ? 'BLOB' : 'BYTEA')}
    INSERT INTO hutch_runs VALUES ('${ID}', '', '${status}', ${literal(Buffer.from('const'))},
      1700000000000, 1700000000009, 9000000000000000, NULL, NULL, 1, 1, 0, 1);
    INSERT INTO hutch_journal VALUES ('${ID}', 0, ${literal(Buffer.concat(entries))});
    ${answers.map((a) => `INSERT INTO hutch_answers VALUES ('${ID}', 2, 'approval', ${literal(a)});`)}`);
  return store;
}

const approval = [entry('A', { flags: APPROVED, call: 2 })];

for (const kind of kinds) {
  describe(kind, () => {
    test('an approved run of format 1 is finished, with its own time and randomness', async (t) => {
      const store = await build(t, kind, 'pending', waitingRun(), approval);
      const [listed] = await store.runs();
      assert.deepEqual([listed.runId, listed.createdAt], [ID, '2023-11-14T22:13:20.000Z']);
      const shop = new Shop();
      const result = await store.start(shop).resume(ID);
      assert.deepEqual(result.error ?? result.value, { done: PAYMENT });
      assert.deepEqual([shop.calls.length, result.logs.length], [1, 1]);
    });

    test('a failed run of format 1 is read, and retried', async (t) => {
      const error = { name: 'TypeError', message: 'oops', line: 2 };
      const store = await build(t, kind, 'error', [
        ...begin('nothing'),
        entry('R', { name: digest('shop.note', '{"a":2,"b":1}'), json: 'noted' }),
        entry('E', { name: 'error', json: { error } }),
      ]);
      assert.deepEqual((await store.show(ID)).error, error);
      const retry = store
        .start(new Shop())
        .run('return shop.note({ b: 1, a: 2 })', { retryOf: ID });
      assert.equal((await retry).value, 'noted');
    });

    test('a newer format is refused, and left as it is', async (t) => {
      const store = await build(t, kind, 'pending', waitingRun());
      await store.sql('UPDATE hutch_format SET version = 999');
      assert.match((await store.hutch('runs')).stderr, /format 999.*newer hutch/);
      const shop = new Shop();
      assert.equal((await store.start(shop).run('await shop.note(1)')).error.name, 'StoreFailure');
      assert.deepEqual(shop.calls, []);
      assert.equal(await store.sql('SELECT version FROM hutch_format'), '999');
    });
  });
}

test('a replay that diverges stops with ReplayMismatch, and sends nothing', async (t) => {
  for (const [from, to, message] of [
    ['input,', 'input: 1,', /other arguments, where it had made call 2 \(shop.pay\)/],
    ['shop.pay', 'shop.note', /another function/],
    ['return shop.pay', 'return ', /ended/],
    ['setTimeout(resolve, 5)', '0', /came to a halt/],
  ]) {
    const store = await build(t, 'sqlite', 'pending', waitingRun(CODE.replace(from, to)), approval);
    const shop = new Shop();
    const { error } = await store.start(shop).resume(ID);
    assert.equal(error.name, 'ReplayMismatch');
    assert.match(error.message, message);
    assert.deepEqual(shop.calls, []);
  }
});

test('a damaged journal is named as such', async (t) => {
  const whole = Buffer.concat(waitingRun());
  for (const entries of [
    [whole.subarray(0, -3)],
    [whole, entry('S', { call: 9 })],
    [whole, entry('?')],
    [Buffer.from(whole.toString('latin1').replace('[7]', '[7,'), 'latin1')],
  ]) {
    const store = await build(t, 'sqlite', 'pending', entries, approval);
    await assert.rejects(store.start(new Shop()).resume(ID), /journal of run \w+ is damaged/);
  }
});
