// Runs the Python package's tests, which are pytest's, beside the others.
import assert from 'node:assert/strict';
import test from 'node:test';
import { Scratch, program, python } from '../support/hutch.mjs';

test('the Python package', async (t) => {
  const env = { HUTCH_BIN: program, PYTEST_DISABLE_PLUGIN_AUTOLOAD: '1' };
  const args = ['-m', 'pytest', '--quiet', '--tb=short', import.meta.dirname];
  const { status, stdout, stderr } = await new Scratch(t).exec(args, { command: python, env });
  assert.equal(status, 0, stdout + stderr);
  t.diagnostic(stdout.trim().split('\n').at(-1));
});
