// What a session adds to a run: while its worker is warm, and when it must be rebuilt.
import assert from 'node:assert/strict';
import fs from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createSandbox } from '../../sdk/dist/index.js';
import { built } from '../support/paths.mjs';
import { median, printTable } from '../support/report.mjs';

const RUNS = 500;
const PAUSE_MS = 3;

async function time(sandbox, options, expected) {
  await sleep(PAUSE_MS);
  const start = performance.now();
  assert.equal((await sandbox.run(options)).value, expected);
  return performance.now() - start;
}

async function withSandbox(store, use) {
  const sandbox = await createSandbox({ program: built('hutch'), store });
  try {
    return await use(sandbox);
  } finally {
    await sandbox.dispose();
  }
}

/** The two kinds of run take turns. */
async function compare(sandbox) {
  const [alone, followUps] = [[], []];
  await sandbox.run({ code: 'let count = 0', session: 'bench' });
  for (let i = 1; i <= RUNS; i++) {
    alone.push(await time(sandbox, { code: 'let count = 0; ++count' }, 1));
    followUps.push(await time(sandbox, { code: '++count', session: 'bench' }, i));
  }
  return [median(alone), median(followUps)];
}

export default async function () {
  const folder = await fs.mkdtemp(path.join(os.tmpdir(), 'hutch-bench-'));
  const store = path.join(folder, 'store.db');
  try {
    const warm = await withSandbox(store, compare);
    const rebuilt = await withSandbox(store, (sandbox) =>
      time(sandbox, { code: 'count', session: 'bench' }, RUNS),
    );
    const header = ['no session', 'a follow-up in a warm session', `rebuilt from ${RUNS} runs`];
    printTable('A trivial program through the Node SDK, in ms', header, [[...warm, rebuilt]]);
  } finally {
    await fs.rm(folder, { recursive: true });
  }
}
