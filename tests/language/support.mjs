import assert from 'node:assert/strict';
import { openSandbox } from '../sdk/support.mjs';

/** One sandbox for a test's many programs. `shared` goes to every run. */
export async function openRunner(t, shared = {}, options = {}) {
  const sandbox = await openSandbox(t, options);
  const run = (code, more) => sandbox.run({ code, clone: false, ...shared, ...more });
  return {
    run,
    async value(code, more) {
      const result = await run(code, more);
      assert.equal(result.status, 'ok', `${code}\n${JSON.stringify(result.error)}`);
      return result.value;
    },
    async error(code, more) {
      const result = await run(code, more);
      assert.equal(result.status, 'error', `${code}\n${JSON.stringify(result.value)}`);
      return result.error;
    },
  };
}

/** Checks every row, and reports all that fail rather than the first. */
export async function eachRow(rows, check) {
  const failures = [];
  for (const row of rows) {
    await check(...row).catch((error) => failures.push(`${row[0]}\n${error.message}`));
  }
  assert.ok(!failures.length, failures.join('\n\n'));
}

/** Each expected field is a value or a pattern. */
export function assertFields(actual, expected) {
  for (const [key, wanted] of Object.entries(expected)) {
    if (wanted instanceof RegExp) assert.match(actual[key], wanted);
    else assert.deepEqual(actual[key], wanted, `${key} of ${JSON.stringify(actual)}`);
  }
}
