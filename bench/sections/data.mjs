import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { createSandbox } from '../../sdk/dist/index.js';
import { dataJobs } from '../support/data-jobs.mjs';
import { built } from '../support/paths.mjs';
import { median, printTable } from '../support/report.mjs';

const ROUNDS = 5;

/** Node's start-up is off the clock. */
const TIME_STDIN = `const job = new (async () => {}).constructor(require('fs').readFileSync(0, 'utf8'));
  const start = performance.now();
  job().then((value) => console.log(JSON.stringify({ value, ms: performance.now() - start })));`;

const runInNode = (input) =>
  JSON.parse(execFileSync(process.execPath, ['-e', TIME_STDIN], { input }));

/** The median times of hutch and of Node, which take turns and must agree. */
async function timeBoth(sandbox, code) {
  const [ours, theirs] = [[], []];
  while (ours.length < ROUNDS) {
    const { value, stats } = await sandbox.run({ code });
    const inNode = runInNode(code);
    assert.deepEqual(value, inNode.value);
    ours.push(stats.ms);
    theirs.push(inNode.ms);
  }
  return [median(ours), median(theirs)];
}

export default async function () {
  const sandbox = await createSandbox({ program: built('hutch') });
  try {
    const rows = [];
    for (const [name, code] of Object.entries(dataJobs)) {
      const [ours, theirs] = await timeBoth(sandbox, code);
      rows.push([name, ours, theirs, ours / theirs]);
    }
    const mean = rows.reduce((product, row) => product * row[3], 1) ** (1 / rows.length);
    printTable(
      'Work on data (p50, ms)',
      ['', 'hutch', 'Node', 'ratio'],
      [...rows, ['geometric mean', '', '', mean]],
    );
  } finally {
    await sandbox.dispose();
  }
}
