import os from 'node:os';
import { LABELS, withContestants } from '../support/contestants.mjs';
import { median, printTable } from '../support/report.mjs';

export default () =>
  withContestants(Object.keys(LABELS), async (contestants) => {
    const lanes = 4 * os.availableParallelism();
    const rates = new Map([...contestants.keys()].map((name) => [name, []]));
    for (let round = 0; round < 3; round++) {
      for (const [name, contestant] of contestants) {
        rates.get(name).push(await contestant.measure({ job: 'small', lanes, seconds: 1.5 }));
      }
    }
    printTable(
      `The small job at saturation, ${lanes} at once`,
      ['', 'runs per second'],
      [...rates].map(([name, rounds]) => [LABELS[name], median(rounds)]),
    );
  });
