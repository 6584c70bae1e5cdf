// A browser has no hutch program to ask, so it has a copy of the table of caps.
import assert from 'node:assert/strict';
import test from 'node:test';
import { describeProgram } from '../../packaging/commands.mjs';
import { program } from '../support/hutch.mjs';
import { importSource, openSandbox } from './support.mjs';

const { readOptions } = await importSource("export * from './sdk/src/browser/options.ts'");
const browserCaps = readOptions({}).caps;

test("the browser's caps have the program's names and defaults", () => {
  const { flags } = describeProgram(program).commands.find(({ name }) => name === 'run');
  const caps = flags
    .filter(({ value }) => value === 'N')
    .map(({ name, help }) => [
      name.replace(/-(.)/g, (_, letter) => letter.toUpperCase()),
      Number(/\(default: (\d+)\)$/.exec(help)[1]),
    ]);
  assert.deepEqual(browserCaps, Object.fromEntries(caps));
});

test('and its ranges, which a refusal states', async (t) => {
  const sandbox = await openSandbox(t);
  for (const name of Object.keys(browserCaps)) {
    const caps = { [name]: -1 };
    const { message } = await sandbox.run({ code: '', caps }).catch((error) => error);
    assert.match(message, /from \d+ to \d+$/);
    assert.throws(() => readOptions({ caps }), { message });
  }
});
