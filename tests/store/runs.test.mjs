// What a store promises, the same for SQLite and for PostgreSQL.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { eventually, testProgram } from '../support/hutch.mjs';
import { mockServer } from '../support/servers.mjs';
import { CONFLICT, MISSING, Shop, idsOf, kinds, openStore, postgres } from './support.mjs';

const LEASE_MS = 8000;
const PAY = 'const rows = await shop.list(); return shop.pay({ count: rows.length })';

/**
 * A run that waits to call a gated tool, and a resume that has taken it, with an approval for
 * always. That resume waits for the tool's server until `settle('up')` or `settle('down')`.
 */
async function resumeAtSlowServer(store, shop) {
  const { scratch } = store;
  const mock = mockServer(scratch, { tools: { send: { annotations: {} } } });
  const script = 'until test -s "$0"; do sleep 0.02; done; grep -q up "$0" && exec "$@"';
  const state = scratch.write('state', 'up');
  const mail = {
    command: 'sh',
    args: ['-c', script, state, mock.entry.command, ...mock.entry.args],
  };
  const config = scratch.write('mail.json', { store: store.location, mcpServers: { mail } });
  const host = store.start(shop, config);
  const waiting = await host.run("return mail.send().then(() => 'sent', (e) => e.name)");
  const { runId } = waiting;
  fs.writeFileSync(state, '');
  const resume = store.start(shop, config).resume(runId, {
    approve: idsOf(waiting),
    scope: 'always',
  });
  await eventually(async () => (await store.show(runId)).status === 'running');
  return { host, runId, resume, settle: (how) => fs.writeFileSync(state, how) };
}

for (const kind of kinds) {
  describe(kind, () => {
    const setUp = async (t, settings) => {
      const [store, shop] = [await openStore(t, kind, settings), new Shop()];
      return { store, shop, host: store.start(shop) };
    };

    test('a waiting run outlives its process, and its calls are not made again', async (t) => {
      const { store, shop, host } = await setUp(t);
      const waiting = await host.run(`console.log('before'); ${PAY}`);
      await host.kill();
      const done = await store.start(shop).resume(waiting.runId, { approve: idsOf(waiting) });
      assert.deepEqual(done.value, { done: { count: 3 } });
      assert.deepEqual(done.logs, waiting.logs);
      assert.deepEqual(done.calls[0], waiting.calls[0]);
      assert.deepEqual(await store.start(shop).resume(waiting.runId), done);
      assert.deepEqual([done.calls[1].decision, done.stats.opsUsed], ['approved', 2]);
      assert.equal(shop.calls.length, 2);
    });

    test('resumes that race and repeat make the call once, and all get its outcome', async (t) => {
      const { store, shop, host } = await setUp(t);
      const hosts = [host, store.start(shop), store.start(shop)];
      const runs = await Promise.all([0, 1, 2, 3].map((n) => host.run(`return shop.pay(${n})`)));
      for (const round of ['race', 'repeat']) {
        const resumes = runs.flatMap((run, n) =>
          [...hosts, ...hosts].map(async (each) => {
            const { value } = await each.resume(run.runId, { approve: idsOf(run) });
            assert.deepEqual(value, { done: n }, round);
          }),
        );
        await Promise.all(resumes);
      }
      assert.deepEqual(shop.inputsOf('pay').sort(), [0, 1, 2, 3]);
    });

    test('of an approval and a rejection that race, one stands and the other is told', async (t) => {
      const { store, shop, host } = await setUp(t);
      const run = await host.run('return shop.pay(1).catch((e) => e.name)');
      const [yes, no] = await Promise.allSettled([
        host.resume(run.runId, { approve: idsOf(run) }),
        store.start(shop).resume(run.runId, { reject: idsOf(run) }),
      ]);
      assert.equal((yes.reason ?? no.reason).code, CONFLICT);
      assert.deepEqual((yes.value ?? no.value).value, yes.value ? { done: 1 } : 'ApprovalRejected');
      assert.equal(shop.calls.length, yes.value ? 1 : 0);
    });

    test('answers may cover some calls, and bad ones change nothing', async (t) => {
      const { shop, host } = await setUp(t);
      const run = await host.run(
        'await shop.list(); await Promise.all([shop.pay(1), shop.pay(2)])',
      );
      const [first, second] = idsOf(run);
      const refused = (answers, message) =>
        assert.rejects(host.resume(run.runId, answers), message);
      await refused({ approve: [first, `${run.runId}-1`] }, /call 1 .* does not wait/);
      await refused({ approve: [first, `${run.runId}-4`] }, /call 4 .* does not wait/);
      await refused({ approve: [first], reject: [first] }, /two different answers/);
      await refused({ approve: [`${'0'.repeat(20)}-2`] }, /not the callId/);
      assert.deepEqual(idsOf(await host.resume(run.runId)), [first, second]);
      assert.deepEqual(idsOf(await host.resume(run.runId, { approve: [second] })), [first]);
      assert.deepEqual(shop.inputsOf('pay'), [2]);
      await assert.rejects(host.resume('0'.repeat(20)), { code: MISSING });
      await assert.rejects(host.resume("' OR 1=1 --"), { code: MISSING });
    });

    test('a resume that is refused leaves neither its decision nor its grant', async (t) => {
      const { store, shop, host } = await setUp(t);
      const waiting = await host.run(PAY);
      const functions = shop.functions.filter(({ name }) => name !== 'shop.pay');
      const decision = { approve: idsOf(waiting), scope: 'always' };
      await assert.rejects(host.resume(waiting.runId, { ...decision, functions }), /missing/);
      assert.deepEqual((await host.resume(waiting.runId)).pending, waiting.pending);
      assert.equal(await store.sql('SELECT count(*) FROM hutch_grants'), '0');
      assert.deepEqual(shop.inputsOf('pay'), []);
    });

    test('a refused resume leaves the decision and the grant that another made', async (t) => {
      const { store, shop } = await setUp(t);
      const { host, runId, resume, settle } = await resumeAtSlowServer(store, shop);
      const approval = await store.hutch('approve', '--yes', '--scope', 'always', `${runId}-1`);
      assert.equal(approval.status, 0, approval.stderr);
      settle('down');
      await assert.rejects(resume, /unavailable/);
      assert.equal((await host.resume(runId)).value, 'sent');
      assert.equal(await store.sql('SELECT count(*) FROM hutch_grants'), '1');
    });

    test('a rejection stands if it comes before a resume has been accepted', async (t) => {
      const { store, shop } = await setUp(t);
      const { host, runId, resume, settle } = await resumeAtSlowServer(store, shop);
      assert.equal((await store.hutch('reject', `${runId}-1`)).status, 0);
      settle('up');
      await assert.rejects(resume, { code: CONFLICT, message: /already rejected/ });
      assert.equal((await host.resume(runId)).value, 'ApprovalRejected');
      assert.equal(await store.sql('SELECT count(*) FROM hutch_grants'), '0');
    });

    test('a function that was gated when its run began stays so', async (t) => {
      const { shop, host } = await setUp(t);
      const waiting = await host.run('await shop.pay(1); await shop.pay(2)');
      const functions = shop.functions.map((each) => ({ ...each, approval: false }));
      const { status } = await host.resume(waiting.runId, { approve: idsOf(waiting), functions });
      assert.deepEqual([status, shop.inputsOf('pay')], ['pending', [1]]);
    });

    test('a call in flight when its process died is unknown, and never sent again', async (t) => {
      const { store, shop, host } = await setUp(t);
      const sent = shop.hang('note');
      const code = 'for (let i = 0; i < 3; i++) try { return await shop.note(1) } catch {}';
      host.run(code).catch(() => {});
      const { runId } = await sent;
      assert.equal((await store.show(runId)).status, 'running');
      const survivor = store.start(shop);
      const outcome = survivor.resume(runId);
      await host.kill();
      const { error, calls } = await outcome;
      assert.deepEqual([error.name, calls[0].unfinished], ['OutcomeUnknown', true]);
      const retry = await survivor.run(`${code}; return 'gave up'`, { retryOf: runId });
      assert.equal(retry.value, 'gave up');
      assert.equal(shop.calls.length, 1);
    });

    test('a run whose process died during a read is finished by another', async (t) => {
      const { store, shop, host } = await setUp(t);
      const reading = shop.hang('list');
      host.run('await shop.note(1); await shop.list(); return shop.note(2)').catch(() => {});
      const { runId } = await reading;
      await eventually(async () => (await store.show(runId)).calls[0].ok);
      await host.kill();
      await eventually(async () => (await store.runs('--status', 'interrupted')).length === 1);
      assert.deepEqual((await store.start(shop).resume(runId)).value, { done: 2 });
      assert.deepEqual(shop.inputsOf('note'), [1, 2]);
    });

    test('a holder that has lost its run starts no further effect', async (t) => {
      const { store, shop, host } = await setUp(t);
      const reading = shop.hang('list');
      const outcome = host.run('await shop.note(1); await shop.list(); await shop.note(2)');
      const { release } = await reading;
      await store.sql('UPDATE hutch_runs SET fence = 7');
      release([]);
      assert.equal((await outcome).error.name, 'RunTakenOver');
      assert.deepEqual(shop.inputsOf('note'), [1]);
    });

    test('a holder that is silent for a whole lease loses its run, though it lives', async (t) => {
      const { store, shop, host } = await setUp(t);
      const reading = shop.hang('list');
      const outcome = host.run('await shop.note(1); await shop.list(); return shop.note(2)');
      const { runId, release } = await reading;
      await eventually(async () => (await store.show(runId)).calls[0].ok);
      await store.freeze(host);
      try {
        const renewedAt = Date.parse((await store.show(runId)).updatedAt);
        assert.deepEqual((await store.start(shop).resume(runId)).value, { done: 2 });
        assert.ok(Date.now() - renewedAt > LEASE_MS, 'the lease was waited out');
      } finally {
        host.child.kill('SIGCONT');
      }
      release([]);
      assert.equal((await outcome).error.name, 'RunTakenOver');
      assert.deepEqual(shop.inputsOf('note'), [1, 2]);
    });

    test('cancelling ends a waiting run, and stops a running one in another process', async (t) => {
      const { store, shop, host } = await setUp(t);
      const waiting = await host.run(PAY);
      assert.equal((await store.hutch('cancel', waiting.runId)).status, 0);
      const ended = await host.resume(waiting.runId, { approve: idsOf(waiting) });
      assert.equal(ended.status, 'aborted');

      const reading = shop.hang('list');
      const outcome = host.run('await shop.note(1); await shop.list(); await shop.note(2)');
      const { runId, release } = await reading;
      await store.hutch('cancel', runId);
      release([]);
      assert.equal((await outcome).status, 'aborted');
      assert.ok(
        (await store.show(runId)).calls.every((call) => call.input !== 2 || !call.unfinished),
      );
      assert.deepEqual([shop.inputsOf('pay'), shop.inputsOf('note')], [[], [1]]);
    });

    test('odd text and a result of several parts come back whole', async (t) => {
      const { shop, host } = await setUp(t);
      shop.answer = (fn, input) => (fn === 'shop.list' ? 'é'.repeat(5_000_000) : input);
      const odd = '\0\ud800\'"; DROP TABLE hutch_runs; \u{1F600}';
      const code =
        '/* \0 */ const big = await shop.list(); return [big.length, await shop.pay(input)]';
      const run = await host.run(code, { input: odd });
      assert.deepEqual((await host.resume(run.runId, { approve: idsOf(run) })).value, [5e6, odd]);
      assert.deepEqual((await host.resume(run.runId)).value, [5e6, odd]);
    });

    test('runs are deleted when their retention period is over', async (t) => {
      const { store, host } = await setUp(t, { retentionDays: 2 });
      const [old, recent] = [await host.run(PAY), await host.run(PAY)];
      const kept = await store.sql('SELECT max(expires_ms - updated_ms) FROM hutch_runs');
      assert.equal(Number(kept), 2 * 86_400_000);
      await store.sql(`UPDATE hutch_runs SET expires_ms = 1 WHERE id = '${old.runId}'`);
      assert.deepEqual(
        (await store.runs()).map(({ runId }) => runId),
        [recent.runId],
      );
      assert.equal(await store.sql('SELECT DISTINCT run_id FROM hutch_journal'), recent.runId);
    });

    test('processes that open a new store together all succeed', async (t) => {
      const { store, shop } = await setUp(t);
      const runs = await Promise.all([1, 2, 3, 4].map(() => store.start(shop).run(PAY)));
      assert.deepEqual(
        runs.map((run) => run.error ?? run.status),
        Array(4).fill('pending'),
      );
    });
  });
}

test('`decide` with a result in place of a decision leaves the question open', async (t) => {
  const host = (await openStore(t, 'sqlite')).start(new Shop());
  host.onMessage = ({ method, params }) => {
    if (method !== 'approval') return;
    const { callId } = params.calls[0];
    host.send({ method: 'decide', params: { run: params.run, results: { [callId]: 7 } } });
    host.send({ method: 'decide', params: { run: params.run, approve: [callId] } });
  };
  const result = await host.run('shop.pay(1)', { approval: 'pause', caps: { timeoutMs: 5000 } });
  assert.deepEqual(result.error ?? result.value, { done: 1 });
});

test('a retry that is refused for its server is refused again under its idempotency key', async (t) => {
  const [store, shop] = [await openStore(t, 'sqlite'), new Shop()];
  const start = (name) => {
    const mail = mockServer(store.scratch, { tools: { send: {} } }).entry;
    const config = { store: store.location, mcpServers: { mail } };
    return store.start(shop, store.scratch.write(name, config));
  };
  const failed = await start('first.json').run('await mail.send(); throw 1');
  const other = start('second.json');
  for (const round of ['first', 'repeated']) {
    const retry = other.run('mail.send()', { retryOf: failed.runId, idempotencyKey: 'key' });
    await assert.rejects(retry, /cannot be retried with this config/, round);
  }
});

test('on PostgreSQL: tenants, idempotency keys, listing and client-side functions', async (t) => {
  const { scratch, location } = await openStore(t, 'postgres');
  const env = { HUTCH_TEST_STORE: location, HUTCH_WORKER: testProgram('../hutch-worker') };
  const { status, stdout, stderr } = await scratch.exec([], {
    command: testProgram('test_stored'),
    env,
  });
  assert.equal(status, 0, stdout + stderr);
});

test('runs go on across a restart of PostgreSQL, and reads never wait for it', async (t) => {
  const [store, shop] = [await openStore(t, 'postgres'), new Shop()];
  const [host, other] = [store.start(shop), store.start(shop)];
  const waiting = await other.run(PAY);
  const sent = shop.hang('note');
  const running = host.run('await shop.note(1); return shop.note(2)');
  const { release, runId } = await sent;

  await (await postgres()).stop();
  release('first');
  const outcomes = [
    running,
    other.resume(runId),
    other.resume(waiting.runId, { approve: idsOf(waiting) }),
  ];
  assert.deepEqual((await host.run('return shop.list()')).value, [1, 2, 3]);
  assert.deepEqual([shop.inputsOf('note'), shop.inputsOf('pay')], [[1], []]);
  await (await postgres()).start();

  const values = (await Promise.all(outcomes)).map(({ value }) => value);
  assert.deepEqual(values, [{ done: 2 }, { done: 2 }, { done: { count: 3 } }]);
  assert.deepEqual(shop.inputsOf('note'), [1, 2]);
});
