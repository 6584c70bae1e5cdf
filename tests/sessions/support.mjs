// A store, and hosts on it whose runs all name one session.
import assert from 'node:assert/strict';

import { Shop, openStore } from '../store/support.mjs';

export async function setUp(t, { kind = 'sqlite', config } = {}) {
  const shop = new Shop();
  const store = await openStore(t, kind);
  const file = store.scratch.write('sessions.json', { store: store.location, ...config });
  function start() {
    const host = store.start(shop, file);
    const run = (code, params) => host.run(code, { session: 'work', ...params });
    async function value(code, params) {
      const result = await run(code, params);
      assert.equal(result.status, 'ok', JSON.stringify(result.error));
      return result.value;
    }
    return { host, run, value };
  }
  const sessions = async () => JSON.parse((await store.hutch('sessions', '--json')).stdout);
  return { shop, store, start, sessions, ...start() };
}
