// Runs the same function in hutch and in this Node, over many rows of arguments in one run.
import assert from 'node:assert/strict';
import { Scratch } from '../support/hutch.mjs';

// The guest's zone. Node reads this again when it changes.
process.env.TZ = 'UTC';

/** Every row with one item from each list. */
export const combine = (...lists) =>
  lists.reduce((rows, list) => rows.flatMap((row) => list.map((item) => [...row, item])), [[]]);

function outcomes(compute, rows) {
  return rows.map((row) => {
    try {
      return { value: compute(...row) };
    } catch (error) {
      return { thrown: error.name };
    }
  });
}

/** `compute` may use nothing outside itself, and the rows must be JSON. */
export async function assertSameAsNode(t, rows, compute) {
  const code = `return (${outcomes})(${compute}, ${JSON.stringify(rows)});`;
  const actual = await new Scratch(t).value(code, { flags: ['--busy-ms', '50000'] });
  const expected = JSON.parse(JSON.stringify(outcomes(compute, rows)));
  const differences = rows.flatMap((row, index) => {
    try {
      assert.deepEqual(actual[index], expected[index]);
      return [];
    } catch {
      return [[row, actual[index], expected[index]].map((x) => JSON.stringify(x)).join('\n    ')];
    }
  });
  const summary = `${differences.length} of ${rows.length} differ (arguments, hutch, Node)`;
  assert.ok(differences.length === 0, [summary, ...differences.slice(0, 20)].join('\n  '));
}

// docs/intl.md lists where the data of ICU 72 and Node's part ways. The tests keep clear of that.
export const LOCALES = 'en-US en-GB de fr es pt-BR sv pl ru tr ja zh-CN hi id'.split(' ');
