import { sampleInTurns, withContestants } from '../support/contestants.mjs';
import { median, printTable } from '../support/report.mjs';

const ROWS = [
  ['The small job in TypeScript', 'typescript', ['hutch', 'run']],
  ['First use of `URL`', 'url', ['hutch']],
  ['First use of `Intl`', 'intl', ['hutch']],
  ['Group 1 MB', 'group', ['hutch']],
  ['Group 10 MB', 'groupTen', ['hutch']],
];

export default () =>
  withContestants(['hutch', 'run'], async (contestants) => {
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
  });
