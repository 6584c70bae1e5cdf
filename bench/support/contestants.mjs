// The sandboxes under test, each behind `measure({ job, runs })` or `measure({ job, lanes, seconds })`.
import { execFile, fork } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { loadJob } from './jobs.mjs';
import { GAP_MS } from './measure.mjs';
import { built } from './paths.mjs';

export const LABELS = {
  hutch: 'hutch, Node SDK',
  'hutch-c': 'hutch, C API',
  'hutch-reset': 'hutch, C API, reset isolation',
  'quickjs-emscripten': 'quickjs-emscripten',
  'isolated-vm': 'isolated-vm',
  workerd: 'workerd Worker Loader',
  run: '`run`',
  subprocess: 'Node subprocess',
};

async function openInNode(name) {
  const child = fork(new URL('contestant-process.mjs', import.meta.url), [name], {
    execArgv: ['--no-node-snapshot'], // isolated-vm needs it
    env: { ...process.env, HUTCH_BIN: built('hutch') },
  });
  const exited = once(child, 'exit');
  const failure = exited.then(() => Promise.reject(new Error(`${name} failed`)));
  const reply = async () => (await Promise.race([once(child, 'message'), failure]))[0];
  await reply();
  return {
    measure: (order) => child.send(order) && reply(),
    close: () => (child.connected && child.disconnect(), exited),
  };
}

const C_CONFIGS = { 'hutch-c': {}, 'hutch-reset': { pool: { isolation: 'reset' } } };

function openInC(config) {
  async function measure({ job: name, runs, lanes, seconds }) {
    const { code, answer, expected } = await loadJob(name);
    const load = runs ? ['latency', runs, GAP_MS] : ['throughput', lanes, seconds];
    const running = promisify(execFile)(built('bench-driver'), [
      code,
      expected,
      ...load,
      JSON.stringify(config),
    ]);
    running.child.stdin.end(JSON.stringify(answer));
    return JSON.parse((await running).stdout);
  }
  return { measure, close() {} };
}

/** Calls `work` with a Map from each name to its contestant. */
export async function withContestants(names, work) {
  const contestants = new Map();
  try {
    for (const name of names)
      contestants.set(name, name in C_CONFIGS ? openInC(C_CONFIGS[name]) : await openInNode(name));
    return await work(contestants);
  } finally {
    for (const contestant of contestants.values()) await contestant.close();
  }
}

const ROUNDS = 5;
const WARM_UP_RUNS = 5;

/**
 * A Map from each name to its times for a job. The contestants take turns, so that a drift in the
 * machine's speed hits all alike. Each gets about `seconds` in all, and 1,000 runs at most.
 */
export async function sampleInTurns(contestants, job, seconds) {
  const samples = new Map();
  const runsPerRound = new Map();
  for (const [name, contestant] of contestants) {
    const ms = (await contestant.measure({ job, runs: WARM_UP_RUNS })).at(-1) + GAP_MS;
    runsPerRound.set(name, Math.min(200, Math.max(4, Math.round((seconds * 1000) / ROUNDS / ms))));
    samples.set(name, []);
  }
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, contestant] of contestants) {
      samples.get(name).push(...(await contestant.measure({ job, runs: runsPerRound.get(name) })));
    }
  }
  return samples;
}
