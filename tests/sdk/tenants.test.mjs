// What a tenant means on a local hutch, beyond the shared suite: its folder, and its cost.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';
import { Scratch, childrenOf, eventually } from '../support/hutch.mjs';
import { openSandbox } from './support.mjs';

const descendantsOf = (pid) => childrenOf(pid).flatMap((id) => [id, ...descendantsOf(id)]);

test('1,000 tenants take no more processes than one does', async (t) => {
  const sandbox = await openSandbox(t, { pool: { size: 2, max: 2 } });
  const functions = { whoami: (_, { tenant }) => tenant };
  const run = async (tenant) =>
    assert.equal((await sandbox.run({ tenant, code: 'whoami()', functions })).value, tenant);
  let withOne = 0;
  for (let n = 0; n < 50; n++) {
    await run('only');
    withOne = Math.max(withOne, descendantsOf(process.pid).length);
  }
  for (let n = 0; n < 1000; n++) await run(`user-${n}`);
  // A used worker takes a moment to exit.
  await eventually(() => descendantsOf(process.pid).length <= withOne);
});

test("a program and a host module see the same folder, which is their tenant's alone", async (t) => {
  const root = new Scratch(t).path('work');
  fs.mkdirSync(root);
  const read = async ([path], { resolvePath }) => fs.readFileSync(await resolvePath(path), 'utf8');
  const sandbox = await openSandbox(t, { workspace: { root }, modules: { 'ws:host': { read } } });
  const code = `import fs from 'node:fs'; import { read } from 'ws:host';
    const before = fs.readdirSync('.');
    fs.writeFileSync('name', input);
    return [before, await read('name'), await read('../ada/name').catch((error) => error.code)]`;
  for (const tenant of ['ada', '..', '../ada', '.é %41@x.y']) {
    const { value } = await sandbox.run({ tenant, code, input: tenant });
    assert.deepEqual(value, [[], tenant, 'EACCES']);
  }
});
