// The check of arguments and the report of dropped work, in the protocol of `hutch ipc`.
import assert from 'node:assert/strict';
import test from 'node:test';
import { Scratch } from '../support/hutch.mjs';

/** The messages that follow `ready`. */
async function execute(t, code, tools = []) {
  const stdin = JSON.stringify({ type: 'execute', code, tools });
  const { stdout } = await new Scratch(t).exec(['ipc'], { stdin });
  return stdout.trim().split('\n').slice(1).map(JSON.parse);
}

test('a call that its inputSchema refuses does not reach the parent', async (t) => {
  const tools = [{ name: 's:edit', inputSchema: { properties: { dryRun: {} } } }];
  assert.deepEqual(await execute(t, 'await s.edit({ dry_run: true })', tools), [
    { type: 'error', error: 'bad input for s.edit: dry_run: unknown key, did you mean dryRun?' },
  ]);
});

test('dropped work is named in a warning before the result', async (t) => {
  const [warning, result] = await execute(t, 'setInterval(() => {}, 50); return 1');
  assert.deepEqual([warning.level, result.data], ['warn', 1]);
  assert.match(warning.data, /an interval timer of 50 ms$/);
});
