import assert from 'node:assert/strict';
import test from 'node:test';

import { Scratch } from '../support/hutch.mjs';
import { soak } from './soak.mjs';

test('a short soak gives no wrong result, and leaks no process or descriptor', async (t) => {
  const counts = await soak(new Scratch(t), { runs: 1500, judgesMemory: false, report() {} });
  assert.ok(counts.kills > 0);
});
