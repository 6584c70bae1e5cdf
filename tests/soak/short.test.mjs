import assert from 'node:assert/strict';
import test from 'node:test';

import { Scratch } from '../support/hutch.mjs';
import { soak } from './soak.mjs';

for (const isolation of ['destroy', 'reset']) {
  test(`a short soak gives no wrong result, and leaks no process or descriptor: ${isolation}`, async (t) => {
    const options = { runs: 1000, isolation, judgesMemory: false, report() {} };
    assert.ok((await soak(new Scratch(t), options)).kills > 0);
  });
}
