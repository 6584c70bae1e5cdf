// A session outlives its worker and its process, or says that it is lost.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { CONFLICT, idsOf, kinds } from '../store/support.mjs';
import { childrenOf, eventually, readProc, testProgram } from '../support/hutch.mjs';
import { setUp } from './support.mjs';

for (const kind of kinds) {
  describe(kind, () => {
    test('after a kill it comes back whole, with no call sent again', async (t) => {
      const { shop, host, value, start } = await setUp(t, { kind });
      await value('const rows = await shop.list(), at = Date.now(), dice = [Math.random()]');
      await value('await new Promise((done) => setTimeout(done, 5)); await shop.note(1)');
      const state = 'dice.push(Math.random()); [rows, at, dice.slice(0, 2)]';
      const before = await value(state);
      await host.kill();
      assert.deepEqual(await start().value(state), before);
      assert.equal(shop.calls.length, 2);
    });

    test('a run that its process did not finish is left out', async (t) => {
      const { shop, store, host, run, value, start } = await setUp(t, { kind });
      await value('let n = 1');
      const arrived = shop.hang('note');
      run('n = 2; await shop.note()').catch(() => {});
      const { runId } = await arrived;
      await host.kill();
      assert.equal(await start().value('n'), 1);
      assert.equal((await store.show(runId)).error.name, 'OutcomeUnknown');
    });

    test('a run that waits for approval keeps its turn, in any process', async (t) => {
      const { shop, run, value, start } = await setUp(t, { kind });
      await value('const rows = await shop.list(), at = Date.now()');
      const waiting = await run('const paid = await shop.pay([rows, at, Date.now()])');
      await assert.rejects(run('1'), { code: CONFLICT, message: new RegExp(waiting.runId) });
      const resumed = await start().host.resume(waiting.runId, { approve: idsOf(waiting) });
      assert.equal(resumed.status, 'ok');
      assert.deepEqual(await value('paid'), { done: waiting.pending[0].input });
      assert.equal(shop.calls.length, 2);
    });

    test('it is listed and ended, and its runs are kept for as long as it is', async (t) => {
      const { store, value, start, sessions } = await setUp(t, { kind });
      await value('const a = 1');
      await store.sql('UPDATE hutch_runs SET expires_ms = 0');
      assert.equal(await start().value('a'), 1);
      assert.deepEqual(
        (await sessions()).map(({ name, runs }) => [name, runs]),
        [['work', 2]],
      );
      assert.equal((await store.hutch('sessions', 'end', 'work')).status, 0);
      assert.equal((await store.hutch('sessions', 'end', 'work')).status, 1);
      assert.equal(await value('typeof a'), 'undefined');
    });

    test('one that has expired is lost, and not silently empty', async (t) => {
      const { store, value, start } = await setUp(t, { kind });
      await value('const a = 1');
      await store.sql(
        'UPDATE hutch_sessions SET expires_ms = 0; UPDATE hutch_runs SET expires_ms = 0',
      );
      const { error } = await start().run('a');
      assert.match(
        `${error.name}: ${error.message}`,
        /^SessionLost: .*not used.*hutch sessions end work/,
      );
      assert.equal(await store.sql('SELECT count(*) FROM hutch_runs'), '1');
    });

    test('one that expires while it is empty can still be used', async (t) => {
      const { store, run, start } = await setUp(t, { kind });
      assert.equal((await run('for (;;);', { caps: { busyMs: 20 } })).status, 'limit');
      await store.sql('UPDATE hutch_sessions SET expires_ms = 0');
      await start().value('const a = 1');
      assert.equal(await start().value('a'), 1);
    });

    test('an empty one that has expired is new to the limit on sessions', async (t) => {
      const { store, run } = await setUp(t, { kind });
      assert.equal((await run('for (;;);', { caps: { busyMs: 20 } })).status, 'limit');
      await store.sql(`UPDATE hutch_sessions SET lost = 'expired';
        WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 1000)
        INSERT INTO hutch_sessions (id, tenant, name, created_ms, updated_ms, expires_ms, memory_mb,
          run_count, journal_bytes, cpu_ms, current_run, last_run, lost)
        SELECT 's' || n, tenant, 's' || n, 0, 0, expires_ms, 0, 0, 0, 0, '', '', ''
        FROM numbers, hutch_sessions`);
      await assert.rejects(run('1'), { code: CONFLICT, message: /1000 sessions already/ });
    });
  });
}

test("a later run's calls are held against the session's memoryMb, and not its own", async (t) => {
  const { value } = await setUp(t);
  await value("const text = 'x'.repeat(3e6)");
  assert.equal(await value('(await shop.list(text)).length', { caps: { memoryMb: 2 } }), 3);
});

test("a session's first run is synced to the disk before it answers", async (t) => {
  const { store, shop } = await setUp(t);
  const env = { FAIL_SYNC: store.scratch.path('bad-disk') };
  const host = store.start(shop, undefined, { command: testProgram('../hutch-faulty'), env });
  assert.equal((await host.run('const a = 1', { session: 'old' })).status, 'ok');
  store.scratch.write('bad-disk', '');
  assert.equal((await host.run('a', { session: 'old' })).value, 1);
  assert.equal((await host.run('const a = 1', { session: 'new' })).error?.name, 'StoreFailure');
});

test('a run that ends at a limit, is cancelled or exits is left out', async (t) => {
  const { shop, host, run, value } = await setUp(t);
  await value('const rows = await shop.list()', { caps: { memoryMb: 32 } });
  const grow = 'rows.push(0); for (const all = []; ; ) all.push(new Array(1e5).fill(1))';
  assert.match((await run(grow)).error.message, /32 MiB/);
  assert.equal((await run('rows.push(0); for (;;);', { caps: { busyMs: 50 } })).limit, 'busy');
  assert.equal((await run('rows.push(0); process.exit()')).status, 'ok');
  const arrived = shop.hang('list');
  const cancelled = run('rows.push(0); await shop.list()');
  host.send({ method: 'cancel', params: { run: (await arrived).run } });
  assert.equal((await cancelled).status, 'aborted');
  assert.deepEqual([await value('rows'), shop.calls.length], [[1, 2, 3], 2]);
});

test('with a full journal it goes on while it has its worker, and is then lost', async (t) => {
  const { shop, value, start, sessions } = await setUp(t);
  shop.answer = () => 'x'.repeat(1 << 20);
  const read = 'let size = 0; for (let n = 0; n < 9; n++) size += (await shop.list()).length';
  await value(read, { caps: { memoryMb: 32 } });
  assert.equal(await value('size'), 9 << 20);
  const { error } = await start().run('size');
  assert.match(`${error.name}: ${error.message}`, /^SessionLost: .*journal/);
  assert.match((await sessions())[0].lost, /journal/);
});

test('a replay that goes another way loses the session, and sends nothing', async (t) => {
  const { shop, store, value, start } = await setUp(t);
  await value('await shop.note("first")');
  const hex = (text) => Buffer.from(text).toString('hex').toUpperCase();
  const entries = await store.sql('SELECT hex(entries) FROM hutch_journal WHERE part = 0');
  const changed = entries.replace(hex('first'), hex('other'));
  await store.sql(`UPDATE hutch_journal SET entries = x'${changed}' WHERE part = 0`);
  assert.equal((await start().run('1')).error.name, 'SessionLost');
  assert.deepEqual(shop.inputsOf('note'), ['first']);
});

/** Workers set their limit on memory when they get a run. */
const busyWorkers = ({ child }) =>
  childrenOf(child.pid).filter((pid) => /address space +\d/.test(readProc(pid, 'limits')));

test('an idle session gives up its worker', async (t) => {
  const { host, value } = await setUp(t, { config: { pool: { sessionIdleMs: 50 } } });
  await value('const a = 1');
  await eventually(() => busyWorkers(host).length === 0);
  assert.equal(await value('a'), 1);
});

for (const isolation of ['destroy', 'reset']) {
  test(`${isolation}: an idle session makes room in a full pool`, async (t) => {
    const { value } = await setUp(t, { config: { pool: { max: 1, isolation } } });
    await value('const a = 1');
    await value('const a = 2', { session: 'other' });
    const values = [
      value('a'),
      value('typeof a', { session: undefined }),
      value('a', { session: 'other' }),
    ];
    assert.deepEqual(await Promise.all(values), [1, 'undefined', 2]);
  });
}
