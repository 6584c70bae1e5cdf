// Runs the same functions in Node 24 and in hutch, and compares what they give or throw.
import assert from 'node:assert/strict';
import test from 'node:test';
import { Scratch } from '../support/hutch.mjs';
import { valueInNode } from '../support/recent-node.mjs';

/** A value as JSON that keeps what JSON would lose. It runs on both sides. */
function describe(value) {
  if (typeof value === 'string') return value.isWellFormed() ? value : `wtf16:${escape(value)}`;
  if (typeof value !== 'object' || value === null)
    return `${typeof value}:${Object.is(value, -0) ? '-0' : String(value)}`;
  if (value instanceof ArrayBuffer) return `ArrayBuffer:${new Uint8Array(value).join()}`;
  if (ArrayBuffer.isView(value)) return `${value.constructor.name}:${Array.from(value).join()}`;
  if (value instanceof Error) return `${value.name}:${value.message}`;
  if (value instanceof Date || value instanceof RegExp) return `${value.toJSON?.() ?? value}`;
  if (Symbol.iterator in value) return Array.from(value, describe);
  return Object.entries(value).map(([key, item]) => [key, describe(item)]);
}

/** For a check to call: what `run` gives, or the name and code of what it throws. */
export function attempt(run) {
  const failure = (error) => `throws ${error.name} ${error.code}`;
  try {
    const value = run();
    return value instanceof Promise ? value.catch(failure) : value;
  } catch (error) {
    return failure(error);
  }
}

async function runAll(checks) {
  const results = [];
  for (const check of checks) results.push(describe(await check()));
  return results;
}

/**
 * One test for each function in `checks`, which may use nothing from around it but `attempt` and `require`.
 * All share one run, and a second one with frozen prototypes.
 */
export function compareWithNode(title, checks) {
  const code = `${describe}\n${attempt}\n${runAll}\nreturn runAll([${Object.values(checks)}]);`;
  test(title, async (t) => {
    const scratch = new Scratch(t);
    const expected = await valueInNode(code);
    const found = await scratch.value(code);
    for (const [index, name] of Object.keys(checks).entries()) {
      await t.test(name, () => assert.deepEqual(found[index], expected[index]));
    }
    await t.test('the same with --freeze', async () => {
      assert.deepEqual(await scratch.value(code, { flags: ['--freeze'] }), found);
    });
  });
}
