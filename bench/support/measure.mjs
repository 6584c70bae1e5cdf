// The two ways to load a sandbox. `runOnce` does one run and checks its answer.
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';

export const GAP_MS = 3;

/** The time of each of `runs` runs, one at a time and a few milliseconds apart. */
export async function measureLatency(runOnce, runs) {
  const samples = [];
  while (samples.length < runs) {
    await sleep(GAP_MS);
    const start = performance.now();
    await runOnce();
    samples.push(performance.now() - start);
  }
  return samples;
}

/** Runs per second, with `lanes` runs always under way. */
export async function measureThroughput(runOnce, lanes, seconds) {
  const start = performance.now();
  let runs = 0;
  const lane = async () => {
    for (; performance.now() - start < seconds * 1000; runs++) {
      await runOnce();
      await nextTurn(); // or a sandbox in this thread would never get to its clean-up
    }
  };
  await Promise.all(Array.from({ length: lanes }, lane));
  return (runs * 1000) / (performance.now() - start);
}
