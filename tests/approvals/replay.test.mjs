// A resumed run goes on as if it had never stopped.
import assert from 'node:assert/strict';
import test from 'node:test';

import { CONFLICT, Shop, idsOf, openStore } from '../store/support.mjs';
import { eventually } from '../support/hutch.mjs';

async function setUp(t) {
  const [store, shop] = [await openStore(t, 'sqlite'), new Shop()];
  return { store, shop, host: store.start(shop) };
}

async function approveAll(host, result, params) {
  while (result.status === 'pending')
    result = await host.resume(result.runId, { approve: idsOf(result), ...params });
  return result;
}

const nextMessage = (host, name) =>
  new Promise(
    (resolve) => (host.onMessage = ({ method, params }) => method === name && resolve(params)),
  );

/** The question goes out before the run is in the store, which may not even exist by then. */
const untilStored = (store) =>
  eventually(async () => /"runId"/.test((await store.hutch('runs', '--json')).stdout));

const UNSTEADY = {
  randomness:
    '[Math.random(), crypto.randomUUID(), [...crypto.getRandomValues(new Uint8Array(9))]]',
  clocks: '[Date.now(), new Date().toISOString(), performance.now(), performance.timeOrigin]',
  'a busy wait on Date':
    '(() => { let n = 0; for (const t = Date.now(); Date.now() - t < 30; ) n++; return n })()',
  'a busy wait on performance.now':
    '(() => { let n = 0; for (const t = performance.now(); performance.now() - t < 60; ) n++; return n })()',
  'a race of timers and calls': `await (async () => {
    const order = [];
    const ticker = setInterval(() => order.push('tick'), 1);
    await Promise.all([5, 1, 9, 3].map((ms) => shop.list(ms).then(() => order.push(ms))));
    clearInterval(ticker);
    return order;
  })()`,
  'a failed call': 'await shop.list("fail").catch((error) => [error.name, error.message])',
  'the list of functions': '[Object.keys(sdk), Object.keys(shop)]',
};

for (const [name, expression] of Object.entries(UNSTEADY)) {
  test(`replay repeats ${name}`, async (t) => {
    const { shop, host } = await setUp(t);
    // The delays only vary the order of answers and timers. Every order must replay.
    shop.answer = (fn, input) =>
      input === 'fail'
        ? new Error('no')
        : new Promise((r) => setTimeout(r, fn === 'shop.list' ? input : 0));
    const code = `const seen = [];
      for (let round = 0; round < 2; round++) { seen.push(${expression}); await shop.pay(seen) }
      return seen`;
    const grown = [...shop.functions, { name: 'shop.added' }, { name: 'other.added' }];
    const result = await approveAll(host, await host.run(code), { functions: grown });
    assert.equal(result.error, undefined);
    assert.deepEqual(shop.inputsOf('pay'), [result.value.slice(0, 1), result.value]);
  });
}

test('TypeScript is resumed too', async (t) => {
  const { host } = await setUp(t);
  const code = 'const at: number = Date.now(); await shop.pay(at); return at as number';
  const waiting = await host.run(code);
  assert.equal((await approveAll(host, waiting)).value, waiting.pending[0].input);
});

test('Date moves on across a wait, but neither timers nor the timeout count it', async (t) => {
  const { host } = await setUp(t);
  // Date is read first and last, so that a delay between two readings cannot shorten the wait.
  const code = `const [date, steady] = [Date.now(), performance.now()];
    await shop.pay(1);
    const ran = performance.now() - steady;
    return Date.now() - date - ran`;
  const waiting = await host.run(code);
  const since = Date.now();
  await eventually(() => Date.now() - since > 300);
  assert.ok((await approveAll(host, waiting)).value >= 295);
});

test('the caps count across resumes', async (t) => {
  const { shop, host } = await setUp(t);
  const caps = { maxOps: 3, maxLogLines: 2 };
  const code = 'for (let i = 0; ; i++) { console.log(i); await shop.pay(i) }';
  const { limit, logs } = await approveAll(host, await host.run(code, { caps }));
  assert.deepEqual([limit, ...logs.map(({ text }) => text)], ['ops', '0', '1']);
  assert.deepEqual(shop.inputsOf('pay'), [0, 1, 2]);
});

test('a gated call that the code did not await is still made', async (t) => {
  const { shop, host } = await setUp(t);
  const result = await approveAll(host, await host.run('shop.pay(1); await shop.list(); return 7'));
  assert.deepEqual([result.value, shop.inputsOf('pay')], [7, [1]]);
});

test('a read does not overtake the write before it', async (t) => {
  const { shop, host } = await setUp(t);
  await host.run('await Promise.all([shop.note(1), shop.list(2), shop.note(3)])');
  assert.deepEqual(
    shop.calls.map(({ input }) => input),
    [1, 2, 3],
  );
});

test('a resume without the function that is waited for leaves the run waiting', async (t) => {
  const { shop, host } = await setUp(t);
  const run = await host.run('await shop.pay(1); return shop.list().catch((error) => error.name)');
  const reshaped = [{ name: 'shop.pay', positional: true }];
  for (const functions of [[], [{ name: 'shop.list' }], reshaped]) {
    const resumed = host.resume(run.runId, { approve: idsOf(run), functions });
    await assert.rejects(resumed, { code: CONFLICT, message: /needs shop.pay/ });
  }
  const functions = [{ name: 'shop.pay' }];
  const result = await host.resume(run.runId, { approve: idsOf(run), functions });
  assert.deepEqual([result.value, shop.inputsOf('pay')], ['UnknownFunction', [1]]);
});

test('a run that has read too much to replay goes on, but cannot wait', async (t) => {
  const { store, shop, host } = await setUp(t);
  shop.answer = (fn) => (fn === 'shop.list' ? 'x'.repeat(1_000_000) : 'done');
  const read = 'for (let i = 0; i < 10; i++) await shop.list();';
  const caps = { memoryMb: 32 };
  const wrote = await host.run(`${read} return shop.note(1)`, { caps });
  assert.equal((await store.show(wrote.runId)).value, 'done');
  const stored = await store.sql('SELECT sum(length(entries)) FROM hutch_journal');
  assert.ok(Number(stored) < 8.5 * 2 ** 20, stored);
  assert.equal((await host.run(`${read} await shop.pay(1)`, { caps })).error.name, 'JournalFull');
});

test('a paused run gives up its worker, and goes on when it is answered', async (t) => {
  const [store, shop] = [await openStore(t, 'sqlite'), new Shop()];
  const config = store.scratch.write('one.json', { store: store.location, pool: { max: 1 } });
  const host = store.start(shop, config);
  const asked = nextMessage(host, 'approval');
  const code = `console.log('once'); const n = Math.random(); await shop.list();
    return [n, await Promise.allSettled([shop.pay(n), shop.pay(2)])]`;
  const paused = host.run(code, { approval: 'pause' });
  const { run, calls } = await asked;
  // The pool has one worker, so this can only start once the paused run has let go of it.
  assert.equal((await host.run('return 1')).value, 1);
  await untilStored(store);
  host.send({ method: 'decide', params: { run, reject: [calls[1].callId] } });
  assert.equal((await store.hutch('approve', '--yes', calls[0].callId)).status, 0);
  const { value, logs } = await paused;
  assert.deepEqual(
    value[1].map(({ status }) => status),
    ['fulfilled', 'rejected'],
  );
  assert.deepEqual([shop.inputsOf('pay'), shop.calls.length, logs.length], [[value[0]], 2, 1]);
});

test('a run that was paused when its process died can be asked about again', async (t) => {
  const { store, shop, host } = await setUp(t);
  const asked = nextMessage(host, 'approval');
  host.run('return shop.pay(1)', { approval: 'pause' }).catch(() => {});
  const [runId] = (await asked).calls[0].callId.split('-');
  await untilStored(store);
  await host.kill();
  const next = store.start(shop);
  assert.equal((await next.resume(runId)).status, 'pending');
  const askedAgain = nextMessage(next, 'approval');
  const resumed = next.resume(runId, { approval: 'pause' });
  const { run, calls } = await askedAgain;
  next.send({ method: 'decide', params: { run, approve: [calls[0].callId] } });
  assert.deepEqual((await resumed).value, { done: 1 });
});
