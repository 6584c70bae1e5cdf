// Whichever allocation, write or descriptor is refused: an error, and no crash, hang or damage.
import { describe, test } from 'node:test';

import { Scratch } from '../support/hutch.mjs';
import { commandLine, escapedKey, gateway, storedRun } from './jobs.mjs';
import { faults, sweep } from './sweep.mjs';

const sweeps = [
  ['allocation', [commandLine, escapedKey, gateway, storedRun]],
  ['descriptors', [commandLine, gateway, storedRun]],
  ['disk', [commandLine, storedRun]],
  ['fileSize', [commandLine, storedRun]],
];

describe('faults', { concurrency: 2 }, () => {
  for (const [name, jobs] of sweeps) {
    for (const makeJob of jobs) {
      test(`${name}: ${makeJob.name}`, async (t) => {
        const scratch = new Scratch(t);
        const job = makeJob(scratch);
        await sweep(t, scratch, faults[name], job);
        await job.checkStore?.();
      });
    }
  }
});
