// Writes through two replicas on one PostgreSQL, while their connections are cut again and again.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';

const LANES = 6;
const CODE = 'for (const step of [1, 2]) await shop.note(`${input}.${step}`); return input';

/** `cut` does one fault to the database, and resolves when it is over. Returns how many there were. */
export async function writeThroughFaults({ hosts, shop, runs, cut }) {
  shop.answer = () => sleep(30, 'done');
  let started = 0;
  let faults = 0;

  async function lane() {
    for (let job; (job = started++) < runs;) {
      // One replica runs it, and the other keeps asking whether the first has died.
      const params = { input: job, idempotencyKey: `job-${job}` };
      for (const result of await Promise.all(hosts.map((host) => host.run(CODE, params)))) {
        assert.equal(result.error ?? result.value, job);
      }
    }
  }

  const load = Promise.all(Array.from({ length: LANES }, lane));
  while (await Promise.race([load.then(() => false), sleep(100, true)])) await cut(faults++);
  const writes = shop.inputsOf('note');
  assert.deepEqual([writes.length, new Set(writes).size], [2 * runs, 2 * runs]);
  return faults;
}
