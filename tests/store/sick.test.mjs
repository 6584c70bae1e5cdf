// A real PostgreSQL that stalls, loses connections, fails over or fills up.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import path from 'node:path';
import { describe, test } from 'node:test';

import { eventually, Scratch } from '../support/hutch.mjs';
import { Postgres } from '../support/postgres.mjs';
import { serve } from '../support/serve.mjs';
import { writeThroughFaults } from './cuts.mjs';
import { kinds, openStore, postgres, Shop } from './support.mjs';

/** A network between hutch and the database, which can drop every packet without a word. */
class Link {
  #sockets = new Set();
  #loss;
  isDown = false;

  static async open(t, url) {
    const link = new Link();
    const { socket } = await postgres();
    const server = net.createServer((near) => link.#join(near, socket)).listen(0, '127.0.0.1');
    await once(server, 'listening');
    t.after(() => server.close() && link.#sockets.forEach((each) => each.destroy()));
    link.url = `postgres://hutch@127.0.0.1:${server.address().port}/${/\/(\w+)\?/.exec(url)[1]}`;
    return link;
  }

  #join(near, socket) {
    const ends = this.isDown ? [near] : [near, net.connect(socket)];
    for (const end of ends) this.#sockets.add(end.on('error', () => {}));
    if (this.isDown) return;
    const far = ends[1];
    let hasSeenText = false;
    near.on('data', (bytes) => (hasSeenText ||= !!this.#loss && bytes.includes(this.#loss.text)));
    far.on('data', (bytes) => {
      if (!hasSeenText || !bytes.includes('COMMIT\0')) return;
      this.isDown = true;
      ends.forEach((end) => end.destroy());
      this.#loss.resolve();
      this.#loss = undefined;
    });
    near.pipe(far).pipe(near);
  }

  /** Goes down between the commit of the next transaction that sends `text`, and its reply. */
  loseCommitReply(text) {
    return new Promise((resolve) => (this.#loss = { text, resolve }));
  }

  /** Neither end of a present connection will hear from the other again, not even its close. */
  sever() {
    for (const socket of this.#sockets) socket.unpipe();
  }
}

async function hostBehindLink(t) {
  const [store, shop] = [await openStore(t, 'postgres'), new Shop()];
  const link = await Link.open(t, store.location);
  const host = store.start(shop, store.scratch.write('link.json', { store: link.url }));
  return { store, shop, link, host };
}

describe('a sick database', { concurrency: true }, () => {
  test('a backend that stops answering is replaced', async (t) => {
    const [store, shop] = [await openStore(t, 'postgres'), new Shop()];
    const host = store.start(shop);
    await host.run('await shop.note(1)');
    const [pid] = await (await postgres()).backends(store.location);
    process.kill(pid, 'SIGSTOP');
    try {
      const writing = host.run('return shop.note(2)');
      assert.equal((await host.run('return 1')).value, 1);
      assert.deepEqual((await writing).value, { done: 2 });
    } finally {
      process.kill(pid, 'SIGCONT');
    }
  });

  test('a half-open connection is replaced, and its backend is ended', async (t) => {
    const { store, link, host } = await hostBehindLink(t);
    await host.run('await shop.note(1)');
    const backends = async () => (await postgres()).backends(store.location);
    const [old] = await backends();
    link.sever();
    assert.deepEqual((await host.run('return shop.note(2)')).value, { done: 2 });
    await eventually(async () => !(await backends()).includes(old));
  });

  test('an outcome is recorded after an outage that outlasts its run', async (t) => {
    const { store, shop, link, host } = await hostBehindLink(t);
    const sent = shop.hang('note');
    const running = host.run('return shop.note(1)');
    const { runId, release } = await sent;
    link.isDown = true;
    link.sever();
    release('written');
    assert.equal((await running).value, 'written');
    link.isDown = false;
    await eventually(async () => (await store.show(runId)).value === 'written');
  });

  test('a commit that ends a cancelled run, and is tried again, reports it as aborted', async (t) => {
    const { store, shop, link, host } = await hostBehindLink(t);
    await host.run('await shop.note(1)');
    await store.sql(`CREATE FUNCTION cancel() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN NEW.cancelled = 1; RETURN NEW; END $$;
      CREATE TRIGGER cancel BEFORE INSERT ON hutch_runs FOR EACH ROW EXECUTE FUNCTION cancel()`);
    const lost = link.loseCommitReply('aborted');
    const running = host.run('return shop.pay(1)');
    await lost;
    link.isDown = false;
    const { status, error } = await running;
    assert.deepEqual([status, error.name, shop.inputsOf('pay')], ['aborted', 'AbortError', []]);
  });

  test('a run that is cancelled between two tries of its last commit is aborted', async (t) => {
    const { store, link, host } = await hostBehindLink(t);
    await host.run('await shop.note(1)');
    const lost = link.loseCommitReply('pending');
    const running = host.run('return shop.pay(1)');
    await lost;
    const [{ runId }] = await store.runs('--status', 'pending');
    assert.equal((await store.hutch('cancel', runId)).status, 0);
    link.isDown = false;
    assert.equal((await running).error.name, 'AbortError');
  });

  test("a run that waits for its session's turn is refused in a long outage", async (t) => {
    const { store, shop, link, host } = await hostBehindLink(t);
    const sent = shop.hang('note');
    const first = store.start(shop).run('return shop.note(1)', { session: 'shared' });
    const { release } = await sent;
    const second = host.run('2', { session: 'shared' });
    const waited = "SELECT 1 FROM pg_stat_activity WHERE query = 'ROLLBACK' AND state = 'idle'";
    await eventually(() => store.sql(`${waited} AND datname = current_database()`));
    link.isDown = true;
    link.sever();
    await assert.rejects(second, /cannot use the PostgreSQL store/);
    release();
    await first;
  });

  test('the server says that its store is down, and runs what needs none', async (t) => {
    const link = await Link.open(t, await (await postgres()).newDatabase());
    const server = await serve(t, { store: link.url, pool: { max: 2 } });
    const readiness = async (query = '') => (await server.get(`/readyz${query}`)).status;
    await server.run('1', { keep: true });
    link.isDown = true;
    link.sever();
    await eventually(async () => (await readiness()) === 503);
    assert.equal(await readiness('?exclude=store'), 200);

    const kept = Array.from({ length: 4 }, () => server.run('1', { keep: true }));
    assert.equal((await server.run('return 1')).value, 1);
    for (const { error } of await Promise.all(kept)) assert.equal(error.name, 'StoreFailure');
    const { body: metrics } = await server.get('/metrics');
    assert.match(metrics, /^hutch_store_up 0\n[^]*^hutch_store_failures_total [1-9]/m);

    link.isDown = false;
    await eventually(async () => (await readiness()) === 200);
    await server.stop();
  });

  test('with a primary and a standby, the writable one is found', async (t) => {
    const primary = await Postgres.create({ synchronous_commit: 'off' });
    const direct = await primary.newDatabase();
    const standby = await primary.newStandby();
    const [first, second] = [standby, primary].map(({ socket }) => path.dirname(socket));
    const onStandby = direct.replace(/host=.*/, `host=${first}`);
    const store = await openStore(t, 'sqlite');
    t.after(() => Promise.all([standby.remove(), primary.remove()]));
    const config = store.scratch.write('two.json', { store: `${onStandby},${second}` });
    const host = store.start(new Shop(), config);
    const write = async (n) =>
      assert.deepEqual((await host.run(`return shop.note(${n})`)).value, { done: n });

    await write(1);
    await primary.sql(
      direct,
      `ALTER TABLE hutch_runs ADD sync TEXT DEFAULT current_setting('synchronous_commit')`,
    );
    await primary.stop();
    await primary.start();
    await write(2);
    const newest = 'SELECT sync FROM hutch_runs ORDER BY created_ms DESC LIMIT 1';
    await eventually(async () => (await standby.sql(onStandby, newest).catch(String)) === 'on');

    await primary.stop();
    await standby.sql(onStandby, 'SELECT pg_promote()');
    await write(3);
    assert.equal(await standby.sql(onStandby, 'SELECT count(*) FROM hutch_runs'), '3');
  });

  test('cut connections leave no outcome unknown', async (t) => {
    const [store, shop] = [await openStore(t, 'postgres'), new Shop()];
    const hosts = [store.start(shop), store.start(shop)];
    const cut = async (count) => {
      const pids = await (await postgres()).backends(store.location);
      await store.sql(`SELECT pg_terminate_backend(${pids[count % 2] ?? 0})`);
    };
    assert.ok((await writeThroughFaults({ hosts, shop, runs: 120, cut })) > 1);
  });

  test('a run that was to be kept says so if the disk is full', async (t) => {
    const store = await openStore(t, 'postgres');
    const host = store.start(new Shop());
    assert.equal((await host.run('1', { keep: true })).status, 'ok');
    await store.sql(`CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$;
      CREATE TRIGGER full_disk BEFORE INSERT ON hutch_journal EXECUTE FUNCTION refuse()`);
    const { error } = await host.run('1', { keep: true });
    assert.equal(error.name, 'StoreFailure');
    assert.match(error.message, /ended as ok.*not stored.*No space left/);
  });

  for (const kind of kinds) {
    test(`${kind}: an idle server deletes runs on time`, async (t) => {
      const store = await openStore(t, kind);
      const settings = { location: store.location, retentionDays: 2 / 86_400 };
      const server = await serve(t, { store: settings }, { scratch: new Scratch(t) });
      assert.equal((await server.run('1', { keep: true })).status, 'ok');
      await eventually(async () => (await store.sql('SELECT count(*) FROM hutch_runs')) === '0');
      await server.stop();
    });
  }
});
