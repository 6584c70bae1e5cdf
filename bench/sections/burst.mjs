// Bursts of runs after idle time, and a probe while guests spin. --idle=300 makes the idle time
// five minutes. The default is just long enough for the pool to shrink back to its size.
import os from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { runInSubprocess } from '../peers/subprocess.mjs';
import { request } from '../support/http.mjs';
import { measureLatency } from '../support/measure.mjs';
import { median, percentile, printTable } from '../support/report.mjs';
import { loadSmallJob, startHutch } from '../support/serve.mjs';

const IDLE_SECONDS = Number(process.argv.find((word) => word.startsWith('--idle='))?.slice(7) ?? 6);
const BURSTS = 3;
const RUNS_PER_SECOND = 8;
const RUNS_PER_BURST = 40;
const PROBES = 500;

/** Starts each run on time, whether or not the last has ended. A failed run's time is NaN. */
async function burst(runOnce) {
  const times = [];
  while (times.length < RUNS_PER_BURST) {
    const start = performance.now();
    times.push(
      runOnce().then(
        () => performance.now() - start,
        () => NaN,
      ),
    );
    await sleep(1000 / RUNS_PER_SECOND);
  }
  return Promise.all(times);
}

async function compareBursts([cold, warm]) {
  const { alone: code, check } = await loadSmallJob();
  const on = (server) => async () => check((await server.post('/v1/runs', { code })).value);
  const contestants = {
    'Node subprocess': async () => check(await runInSubprocess(code)),
    'hutch over HTTP, pool of 0': on(cold),
    'hutch over HTTP, pool of 2': on(warm),
  };
  // The first request also loads and compiles this client's own code.
  for (const runOnce of Object.values(contestants)) await runOnce();
  const samples = Object.keys(contestants).map(() => []);
  for (let round = 0; round < BURSTS; round++) {
    await sleep(IDLE_SECONDS * 1000);
    for (const [index, runOnce] of Object.values(contestants).entries()) {
      samples[index].push(...(await burst(runOnce)));
    }
  }
  const times = samples.map((all) => all.filter(Number.isFinite));
  const p99 = times.map((each) => percentile(each, 0.99));
  printTable(
    `${BURSTS} bursts of ${RUNS_PER_BURST} runs, ${RUNS_PER_SECOND} a second, each after ${IDLE_SECONDS} s or more of idle time`,
    ['', 'median ms', 'p99 ms', "times under the subprocess's p99", 'errors'],
    Object.keys(contestants).map((name, at) => [
      name,
      median(times[at]),
      p99[at],
      p99[0] / p99[at],
      samples[at].length - times[at].length,
    ]),
  );
}

async function probeUnderLoad(server) {
  const guests = 4 * os.availableParallelism();
  let isProbing = true;
  const spin = async () => {
    while (isProbing) {
      const { limit } = await server.post('/v1/runs', { code: 'for (;;);', caps: { busyMs: 250 } });
      if (limit !== 'busy') throw new Error('a guest did not spin');
    }
  };
  const spinning = Promise.all(Array.from({ length: guests }, spin));
  await sleep(100);
  const times = await measureLatency(() => request(`${server.url}/healthz`), PROBES);
  isProbing = false;
  await spinning;
  printTable(
    `${PROBES} probes while ${guests} guests spin`,
    ['', 'median ms', 'p99 ms'],
    [['`/healthz`', median(times), percentile(times, 0.99)]],
  );
}

export default async function () {
  const servers = [await startHutch({ size: 0 }), await startHutch({ size: 2 })];
  try {
    await compareBursts(servers);
    await probeUnderLoad(servers[1]);
  } finally {
    await Promise.all(servers.map((server) => server.close()));
  }
}
