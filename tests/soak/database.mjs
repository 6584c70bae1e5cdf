// The database faults of `make soak`: cut connections, stalled backends and restarts, under writes.
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { writeThroughFaults } from '../store/cuts.mjs';
import { openStore, postgres, Shop } from '../store/support.mjs';

const RUNS = 2000;

test('no fault of the database repeats a write or loses an outcome', async (t) => {
  const [store, shop, server] = [await openStore(t, 'postgres'), new Shop(), await postgres()];
  const hosts = [store.start(shop), store.start(shop)];

  async function cut(count) {
    const pid = (await server.backends(store.location))[count % 2];
    if (count % 50 === 49) {
      await server.stop();
      await server.start();
    } else if (pid && count % 50 === 24) {
      process.kill(pid, 'SIGSTOP');
      await sleep(5000);
      process.kill(pid, 'SIGCONT');
    } else if (pid) {
      await store.sql(`SELECT pg_terminate_backend(${pid})`);
    }
  }

  t.diagnostic(
    `${RUNS} runs, ${await writeThroughFaults({ hosts, shop, runs: RUNS, cut })} faults`,
  );
});
