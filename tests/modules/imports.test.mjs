import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Workspace } from './support.mjs';

const workspace = { root: 'work' };

test('relative imports load workspace files, each once', async (t) => {
  const work = new Workspace(t);
  work.put(
    'lib/index.js',
    `export { twice } from './twice.js'; export { default as data } from '../data.json';`,
  );
  work.put(
    'lib/twice.ts',
    `import { bump } from '/workspace/count.js'; bump(); export const twice = (n: number): number => n * 2;`,
  );
  work.put(
    'count.js',
    `export let count = 0; export const bump = () => count++; globalThis.loads = (globalThis.loads ?? 0) + 1;`,
  );
  work.put('data.json', { n: 21 });
  const code = `
    import { readFileSync } from 'node:fs';
    import { resolve } from 'node:path';
    import { twice, data } from './lib';
    import { count } from './lib/../count.js';
    export default () => [twice(data.n), count, loads, readFileSync(resolve('data.json')).toString()];`;
  assert.deepEqual(await work.value(code, { config: { workspace } }), [42, 1, 1, '{"n":21}']);
  const { error } = await work.run(`import './none.js';`, { config: { workspace } });
  assert.match(error.message, /Cannot find module '\.\/none\.js'/);
});

test('a CommonJS file is imported as its default export, and runs once', async (t) => {
  const work = new Workspace(t);
  work.put('old.js', `module.exports = { n: require('./older.cjs').n + 1 };`);
  work.put('older.cjs', 'exports.n = 1;');
  const code = `import old from './old.js'; return [old.n, old === require('./old.js')];`;
  assert.deepEqual(await work.value(code, { config: { workspace } }), [2, true]);
});

test('import.meta says where a module is', async (t) => {
  const work = new Workspace(t);
  work.put('my lib/data', 'beside');
  work.put(
    'my lib/index.js',
    `import fs from 'fs'; export default fs.readFileSync(new URL('data', import.meta.url), 'utf8');`,
  );
  const code = `import text from './my lib'; return [text, import.meta.dirname];`;
  assert.deepEqual(await work.value(code, { config: { workspace } }), ['beside', '/workspace']);
});

test('a library imports other libraries and built-ins, but no workspace file', async (t) => {
  const work = new Workspace(t);
  work.put('own.js', 'export default 1');
  work.write(
    'names.js',
    `import { basename } from 'node:path'; export const name = (path) => \`<\${basename(path)}>\`;`,
  );
  const modules = {
    names: { path: 'names.js' },
    greet: `import { name } from 'names'; export default (path) => 'hi ' + name(path);`,
    nosy: `export { default } from './own.js';`,
  };
  const config = { workspace, modules };
  assert.equal(
    await work.value(`import greet from 'greet'; return greet('/a/b')`, { config }),
    'hi <b>',
  );
  const { error } = await work.run(`import 'nosy';`, { config });
  assert.match(error.message, /cannot import the workspace file/);
});

test('importing a name that a module lacks fails before any code runs', async (t) => {
  const work = new Workspace(t);
  const config = { workspace, modules: { 'ws:git': {} } };
  const result = await work.run(`import { constructor } from 'ws:git';\nconsole.log('ran');`, {
    config,
  });
  assert.deepEqual([result.status, result.logs], ['error', []]);
  assert.match(result.error.message, /constructor/);
});
