// Each parity/NAME.js must answer as workerd 1.20261211.1 did, which is what NAME.json holds.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';
import { startDev } from './support.mjs';

const read = (name) => fs.readFileSync(new URL(`parity/${name}`, import.meta.url), 'utf8');

for (const file of fs.readdirSync(new URL('parity', import.meta.url))) {
  if (!file.endsWith('.json')) continue;
  const name = file.slice(0, -'.json'.length);
  test(`as in workerd: ${name}`, async (t) => {
    const dev = await startDev(t, {
      'main.js': read(`${name}.js`),
      'support.js': read('support.js'),
    });
    assert.deepEqual(await dev.json(), JSON.parse(read(file)));
  });
}
