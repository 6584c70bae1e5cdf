// Where an import of a package leads, and where it does not.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { Project } from './support.mjs';

test('exports, conditions, patterns, imports and JSON', async (t) => {
  const project = new Project(t);
  project.install(
    '@acme/tax',
    {
      'main.js': `import rates from './rates.json' with { type: 'json' }; import { round } from '#round';
        export { vat } from '@acme/tax/rates/se'; export const kind = 'module', url = import.meta.url;
        export const gross = (n) => round(n * rates.factor);`,
      'main.cjs': `exports.kind = 'common'; exports.factor = require('./rates').factor;`,
      'rates.json': '\uFEFF{"factor": 1.25}',
      'round.js': 'export const { round } = Math;',
      'lib/se.js': 'export const vat = 25;',
    },
    {
      type: 'module',
      exports: { '.': { import: './main.js', require: './main.cjs' }, './rates/*': './lib/*.js' },
      imports: { '#round': './round.js' },
    },
  );
  const code = `import { gross, kind, url, vat } from '@acme/tax'; import * as se from '@acme/tax/rates/se';
    return [gross(9), kind, url, vat, require('@acme/tax'), require('@acme/tax/rates/se') === se];`;
  assert.deepEqual(await project.using(['@acme/tax'], code), [
    11,
    'module',
    'file:///node_modules/@acme/tax/main.js',
    25,
    { kind: 'common', factor: 1.25 },
    true,
  ]);
  const [hidden] = await project.outcomes(['@acme/tax'], ['@acme/tax/round.js']);
  assert.match(hidden, /^ERR_PACKAGE_PATH_NOT_EXPORTED: .*'.\/round.js'/);
});

test('a package can import os, and a program cannot', async (t) => {
  const project = new Project(t);
  project.install('common', { 'index.js': `module.exports = require('os').EOL` });
  project.install('modular', { 'index.js': `export { EOL } from 'node:os'` }, { type: 'module' });
  const code = `import { EOL } from 'modular';
    return [EOL, require('common'), await import('os').catch((error) => error.code)]`;
  const expected = ['\n', '\n', 'ERR_MODULE_NOT_FOUND'];
  assert.deepEqual(await project.using(['common', 'modular'], code), expected);
});

test('each package gets its own version of a dependency, and shares the same one', async (t) => {
  const project = new Project(t);
  const manifest = { dependencies: { dep: '*' } };
  for (const name of ['a', 'b', 'c'])
    project.install(name, { 'index.js': `module.exports = require('dep')` }, manifest);
  project.install('dep', { 'index.js': 'exports.version = 1' });
  project.install('c/node_modules/dep', { 'index.js': 'exports.version = 2' });
  const code = `const [a, b, c] = ['a', 'b', 'c'].map((name) => require(name)); [a === b, a, c]`;
  assert.deepEqual(await project.using(['a', 'b', 'c'], code), [
    true,
    { version: 1 },
    { version: 2 },
  ]);
});

test("pnpm's links and a linked working copy", async (t) => {
  const project = new Project(t);
  const store = '.pnpm/a@1/node_modules';
  project.install(
    `${store}/a`,
    { 'index.js': `exports.n = require('b').n + 1` },
    { dependencies: { b: '*' } },
  );
  project.write('libs/b/package.json', { name: 'b', main: 'src/b.ts' });
  project.write('libs/b/src/b.ts', 'export const n: number = 1, where = import.meta.url;');
  fs.symlinkSync(`${store}/a`, project.path('node_modules/a'));
  for (const place of [`node_modules/${store}/b`, 'node_modules/b'])
    fs.symlinkSync(project.path('libs/b'), project.path(place));
  const [n, where] = await project.using(['a', 'b'], `[require('a').n, require('b').where]`);
  assert.equal(n, 2);
  assert.match(where, /^file:\/\/\/node_modules\/\.\w+\/b\/src\/b.ts$/);
});

test('cycles, computed names, top-level await and createRequire', async (t) => {
  const project = new Project(t);
  project.install('common', {
    'index.js': `#!/usr/bin/env node
      exports.early = 1; exports.seen = require('./other').seen;
      exports.word = (code) => require(require('path').join(__dirname, 'words', code));
      exports.later = () => import('./words/' + 'fr.js');
      exports.place = require.resolve('./other');`,
    'other.js': `exports.seen = require('.').early`,
    'words/fr.js': `module.exports = 'thé'`,
  });
  project.install('modular', {
    'index.js': `import { createRequire } from 'node:module'; import { b } from './b.js';
      export const a = () => 'a'; export default [await b(), createRequire(import.meta.url)('./n.json')];`,
    'b.js': `import { a } from './index.js'; export const b = async () => a() + 'b';`,
    'n.json': '7',
  });
  const code = `import { seen, word, later, place } from 'common'; import both from 'modular';
    return [seen, word('fr'), (await later()).default, place, both];`;
  assert.deepEqual(await project.using(['common', 'modular'], code), [
    1,
    'thé',
    'thé',
    '/node_modules/common/other.js',
    ['ab', 7],
  ]);
});

test("a file's ending decides its language", async (t) => {
  const project = new Project(t);
  const compare = 'export default ((a, b, c) => [a<b, c>(a+b)])(1, 2, 9)';
  project.install('p', {
    'a.mjs': compare,
    'b.js': compare,
    'c.mjs': 'export default 1 as number',
  });
  const [a, b, c] = await project.outcomes(['p'], ['p/a.mjs', 'p/b.js', 'p/c.mjs']);
  assert.deepEqual(
    [a, b],
    [
      [true, true],
      [true, true],
    ],
  );
  assert.match(c, /at \/node_modules\/p\/c.mjs:1:/);

  const modules = {
    plain: { path: project.write('plain.mjs', compare) },
    typed: {
      path: project.write('typed.ts', 'const id = <T>(x: T) => x; export default id<number>(1)'),
    },
    common: {
      path: project.write('common.cjs', compare.replace('export default', 'module.exports =')),
    },
  };
  const code = `import a from 'plain'; import b from 'typed'; [a, b, require('common')]`;
  assert.deepEqual(await project.value(code, { config: { modules } }), [
    [true, true],
    1,
    [true, true],
  ]);
});

test('naming a package opens no other file', async (t) => {
  const project = new Project(t);
  project.write('secret.json', '"SECRET"');
  project.install('other', { 'index.js': 'module.exports = "SECRET"' });
  project.install('dep', { 'index.js': 'module.exports = "SECRET"' });
  project.install('p/node_modules/tool', { 'index.js': 'module.exports = "SECRET"' });
  const files = {
    'up.js': `module.exports = require('../../secret.json')`,
    'absolute.js': `module.exports = require(${JSON.stringify(project.path('secret.json'))})`,
    'undeclared.js': `module.exports = require('other')`,
    'named.js': `module.exports = require('../other')`,
    'read.js': `module.exports = require('fs').readFileSync(__dirname + '/notes.txt', 'utf8')`,
    'notes.txt': '"SECRET"',
    '.settings.json': '"SECRET"',
  };
  project.install('p', files, { dependencies: { dep: '*', '../other': '*' } });
  project.install('q', {}, { exports: { '.': './../other/index.js', './*': './*' } });
  project.install('r', {}, { main: '../other/index.js' });
  fs.symlinkSync(project.path('secret.json'), project.path('node_modules/p/link.json'));
  fs.symlinkSync(project.dir, project.path('node_modules/p/folder'));
  const specifiers = [
    ...Object.keys(files).map((file) => `p/${file}`),
    ...['p/link.json', 'p/folder/secret.json', 'p/../other', 'p/node_modules/tool', 'q', 'r'],
    ...['q/../other/index.js', 'other', 'dep', '/node_modules/other/index.js'],
  ];
  const outcomes = await project.outcomes(['p', 'q', 'r'], specifiers);
  for (const [at, outcome] of outcomes.entries()) {
    assert.match(outcome, /^\w+: /, specifiers[at]);
    assert.doesNotMatch(outcome, /SECRET/, specifiers[at]);
    if (specifiers[at] !== 'p/absolute.js') assert.ok(!outcome.includes(project.dir), outcome);
  }
  assert.match(outcomes[specifiers.indexOf('other')], /These can be imported: .*, p, q, r$/);
});

test('what a package needs and hutch lacks is named', async (t) => {
  const project = new Project(t);
  const CASES = {
    addon: [`require('./build/addon')`, /addon needs a native addon \(build\/addon.node\)/],
    found: [`require('bindings')('x')`, /found needs a native addon/],
    wasm: [`import './core.wasm'`, /wasm needs WebAssembly \(core.wasm\)/],
    inline: ['new WebAssembly.Module(new Uint8Array(8))', /WebAssembly/],
    loaded: [`require('fs').readFileSync(__dirname + '/core.wasm')`, /needs WebAssembly/],
    shell: [`require('child_process')`, /shell needs the Node module node:child_process/],
    socket: [`import net from 'node:net'`, /socket needs the Node module node:net/],
    broken: [`require('absent')`, /'absent', which broken imports: absent is not installed/],
  };
  for (const [name, [source]] of Object.entries(CASES)) {
    const files = { 'index.js': source, 'build/addon.node': '\x7fELF', 'core.wasm': '\0asm' };
    project.install(name, files, { dependencies: { absent: '*' } });
  }
  const names = Object.keys(CASES);
  const outcomes = await project.outcomes(names, [...names, ...names]);
  for (const [at, outcome] of outcomes.entries())
    assert.match(outcome, CASES[names[at % names.length]][1]);
});

test("a package may do without, or fall back on its browser's build", async (t) => {
  const project = new Project(t);
  project.install('guarded', {
    'index.js': `try { require('worker_threads') } catch { module.exports = 'alone' }`,
  });
  const files = {
    'index.js': `module.exports = [require('./send'), require('net')]`,
    'send.js': `module.exports = require('http')`,
    'fetch.js': `module.exports = 'fetch'`,
  };
  project.install('dual', files, { browser: { './send.js': './fetch.js', net: false } });
  project.install(
    'plain',
    { 'index.js': 'module.exports = "node"', 'b.js': '' },
    { browser: 'b.js' },
  );
  const names = ['guarded', 'dual', 'plain'];
  assert.deepEqual(await project.outcomes(names, names), ['alone', ['fetch', {}], 'node']);
});

test("an error in a package has the package's place, and a wrong name lists the exports", async (t) => {
  const project = new Project(t);
  project.install('p', {
    'index.js': 'exports.fail = () => {\n  null.x;\n}',
    'm.mjs': 'export {}',
  });
  const errorOf = async (code) => (await project.run(code, { config: { packages: ['p'] } })).error;
  assert.match((await errorOf(`require('p').fail()`)).stack, /node_modules\/p\/index.js:2:/);
  assert.match((await errorOf(`import { fial } from 'p'`)).message, /'fial'. It exports: fail/);
  assert.match((await errorOf(`import { a } from 'p/m.mjs'`)).message, /an export named 'a'/);
});

test('a config that cannot work is refused at the start', async (t) => {
  const project = new Project(t);
  project.install('p', { 'index.js': '', 'work/a': '' });
  fs.symlinkSync(project.dir, project.path('node_modules/app'));
  project.write('package.json', { name: 'app' });
  const CASES = [
    [{ packages: 'p' }, /packages: expected a list of names/],
    [{ packages: ['absent'] }, /absent is not installed: run `npm install absent` in /],
    [{ packages: ['p@1'] }, /"p@1" is not a package's name/],
    [{ packages: ['../p'] }, /is not a package's name/],
    [{ packages: ['app'] }, /app contains hutch's config/],
    [{ packages: ['p'], workspace: { root: 'node_modules' } }, /p overlaps the workspace/],
    [{ packages: ['p'], workspace: { root: 'node_modules/p/work' } }, /p overlaps the workspace/],
  ];
  for (const [config, message] of CASES) {
    const { status, stderr } = await project.exec([
      'run',
      '--config',
      project.write('hutch.json', config),
      '-e',
      '1',
    ]);
    assert.notEqual(status, 0);
    assert.match(stderr, message);
  }
});
