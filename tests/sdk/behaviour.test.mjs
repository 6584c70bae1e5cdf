// The shared suite, on Node.
import assert from 'node:assert/strict';
import test from 'node:test';
import * as hutch from 'hutch';
import suite, { withoutServer } from './suite/index.mjs';
import sessions from './suite/sessions.mjs';
import { openSandbox } from './support.mjs';

for (const [group, cases] of Object.entries({ ...suite, ...withoutServer, sessions })) {
  test(group, async (t) => {
    const sandbox = await openSandbox(t);
    for (const [name, run] of Object.entries(cases)) {
      await t.test(name, { timeout: 60_000 }, (t) =>
        run({ hutch, sandbox, open: () => openSandbox(t), assert }),
      );
    }
  });
}
