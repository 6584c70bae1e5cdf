import { LABELS, sampleInTurns, withContestants } from '../support/contestants.mjs';
import { median, percentile, printTable } from '../support/report.mjs';

export default () =>
  withContestants(Object.keys(LABELS), async (contestants) => {
    const small = await sampleInTurns(contestants, 'small', 5);
    const others = [];
    for (const job of ['calls', 'group', 'compute'])
      others.push(await sampleInTurns(contestants, job, 2));
    printTable(
      'A fresh sandbox for each run (ms)',
      ['', 'small, p50', 'small, p99', '200 calls in turn', 'group 1 MB', 'compute'],
      [...small].map(([name, times]) => [
        LABELS[name],
        median(times),
        percentile(times, 0.99),
        ...others.map((samples) => median(samples.get(name))),
      ]),
    );
  });
