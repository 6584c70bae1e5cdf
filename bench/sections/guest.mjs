import assert from 'node:assert/strict';
import { createSandbox } from '../../sdk/dist/index.js';
import { sampleInTurns, withContestants } from '../support/contestants.mjs';
import { loadJob } from '../support/jobs.mjs';
import { built } from '../support/paths.mjs';
import { median, printTable } from '../support/report.mjs';

const ROWS = [
  ['The small job in TypeScript', 'typescript', ['hutch', 'run']],
  ['First use of `URL`', 'url', ['hutch']],
  ['First use of `Intl`', 'intl', ['hutch']],
  ['Group 1 MB', 'group', ['hutch']],
  ['Group 10 MB', 'groupTen', ['hutch']],
];

async function reportTimes(contestants) {
  const rows = [];
  for (const [label, job, names] of ROWS) {
    const entrants = new Map(names.map((name) => [name, contestants.get(name)]));
    const samples = await sampleInTurns(entrants, job, 2);
    rows.push([
      label,
      median(samples.get('hutch')),
      samples.has('run') ? median(samples.get('run')) : '',
    ]);
  }
  printTable('Heavier parts of the guest (p50, ms)', ['', 'hutch, Node SDK', '`run`'], rows);
}

async function memoryMib(sandbox, job) {
  const { code, answer, expected } = await loadJob(job);
  const { value, stats } = await sandbox.run({ code, functions: { 'orders.list': () => answer } });
  assert.equal(JSON.stringify(value), expected);
  return stats.memoryBytes / 2 ** 20;
}

async function reportMemory() {
  const sandbox = await createSandbox({ program: built('hutch') });
  try {
    const [one, ten] = [await memoryMib(sandbox, 'group'), await memoryMib(sandbox, 'groupTen')];
    printTable(
      "The guest's heap at its largest (`stats.memoryBytes`, MiB)",
      ['Group 1 MB', 'Group 10 MB', 'ratio'],
      [[one, ten, ten / one]],
    );
  } finally {
    await sandbox.dispose();
  }
}

export default async function () {
  await withContestants(['hutch', 'run'], reportTimes);
  await reportMemory();
}
