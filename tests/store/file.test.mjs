// The store as a thing on disk, or at an address.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import test from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { Scratch } from '../support/hutch.mjs';
import { Host, Shop, openStore } from './support.mjs';

test('a run that only reads touches no disk, and nor does looking for runs', async (t) => {
  const scratch = new Scratch(t);
  const host = new Host(scratch.start(['rpc']), new Shop());
  assert.equal((await host.run('Date.now(); return shop.list()')).status, 'ok');
  assert.equal((await host.run('throw new Error("before any call")')).status, 'error');
  assert.equal(
    (await host.run('await shop.pay(1).catch(() => {})', { approval: 'deny' })).status,
    'ok',
  );
  assert.equal((await scratch.exec(['runs', '--json'])).stdout, '[]\n');
  assert.match((await scratch.exec(['show', '0'.repeat(20)])).stderr, /no stored run/);
  assert.deepEqual(fs.readdirSync(scratch.dir), []);
});

test('a lock is awaited at the first use too, for longer than a server would be', async (t) => {
  const scratch = new Scratch(t);
  const locker = scratch.start([scratch.write('state/hutch/store.db', '')], { command: 'sqlite3' });
  locker.stdin.write("BEGIN EXCLUSIVE; SELECT 'locked';\n");
  await once(locker.stdout, 'data');
  const running = new Host(scratch.start(['rpc']), new Shop()).run('await shop.pay(1)');
  // The lock must outlast the time that hutch gives a database server, and nothing signals that.
  await sleep(5000);
  locker.stdin.end();
  const { status, error } = await running;
  assert.equal(status, 'pending', error?.message);
});

test("the default store, and all its side files, are the owner's alone", async (t) => {
  const scratch = new Scratch(t);
  await new Host(scratch.start(['rpc']), new Shop()).run('await shop.pay(1)');
  const folder = scratch.path('state', 'hutch');
  assert.ok(fs.readdirSync(folder).includes('store.db'));
  for (const name of ['', ...fs.readdirSync(folder)])
    assert.equal(fs.statSync(`${folder}/${name}`).mode & 0o077, 0, name);
});

test('a store that cannot be written stops every effect, and nothing else', async (t) => {
  const [store, shop] = [await openStore(t, 'sqlite'), new Shop()];
  const text = 'This is not a database, and must not be overwritten. '.repeat(50);
  fs.writeFileSync(store.location, text);
  const host = store.start(shop);
  for (const [code, approval] of [
    ['try { await shop.note(1) } catch {}', 'deny'],
    ['shop.note(1)', 'deny'],
    ['await shop.pay(1)', 'all'],
    ['await shop.pay(1)', 'later'],
  ]) {
    const { error, calls } = await host.run(code, { approval });
    assert.equal(error.name, 'StoreFailure');
    assert.match(error.message, /runs\.db: file is not a database/);
    assert.equal(calls[0].unfinished, undefined);
  }
  assert.deepEqual(shop.calls, []);
  assert.equal((await host.run('await shop.list(); null.x')).error.name, 'TypeError');
  assert.equal(fs.readFileSync(store.location, 'utf8'), text);
});

test("a database's password is in no message", async (t) => {
  const scratch = new Scratch(t);
  const socket = encodeURIComponent(scratch.path('nobody-listens'));
  const urls = [`postgres://u:hunter2@/db?host=${socket}`, 'postgres://u:hunter2@[/db'];
  const tries = urls.map(async (store, i) => {
    const config = scratch.write(`${i}.json`, { store });
    const { status, stderr } = await scratch.exec(['runs', '--config', config]);
    assert.equal(status, 1);
    assert.match(stderr, /cannot use the PostgreSQL store/);
    assert.doesNotMatch(stderr, /hunter2/);
  });
  await Promise.all(tries);
});
