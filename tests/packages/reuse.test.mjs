// Compiled packages are kept between runs, and a replay gets the same code or none.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { connect } from '../gateway/client.mjs';
import { program, root } from '../support/hutch.mjs';
import { openWithOwnCache, Project } from './support.mjs';

function setUp(t, source = 'exports.word = "first"') {
  const project = new Project(t);
  project.install('p', { 'index.js': `module.exports = require('./word')`, 'word.js': source });
  const config = { packages: ['p'], store: project.path('runs.db') };
  const packages = { names: ['p'], folder: project.dir };
  const change = (word) => project.write('node_modules/p/word.js', `exports.word = "${word}"`);
  return { project, config, packages, change };
}

const WORD = `import { word } from 'p'; return word`;

test('the next process uses the cache file, unless that or the package has changed', async (t) => {
  const { project, config, change } = setUp(t);
  assert.equal(await project.value(WORD, { config }), 'first');
  const folder = project.path('cache/hutch/packages');
  const file = `${folder}/${fs.readdirSync(folder)[0]}`;
  const { ino } = fs.statSync(file);
  assert.equal(await project.value(WORD, { config }), 'first');
  assert.equal(fs.statSync(file).ino, ino, 'it was linked again');

  const good = fs.readFileSync(file, 'latin1');
  assert.match(good, /first/);
  for (const content of [good.replaceAll('first', 'wrong'), good.slice(0, 50), '']) {
    fs.writeFileSync(file, content, 'latin1');
    assert.equal(await project.value(WORD, { config }), 'first');
  }
  change('other');
  assert.equal(await project.value(WORD, { config }), 'other');
});

test('a running hutch sees a changed or a new file, even with a single worker', async (t) => {
  const { project, packages, change } = setUp(t);
  const sandbox = await openWithOwnCache(t, project, { packages, pool: { size: 1, max: 1 } });
  const outcome = async (code) => {
    const { value, error } = await sandbox.run({ code });
    return value ?? error.message;
  };
  assert.deepEqual(await Promise.all([WORD, WORD].map(outcome)), ['first', 'first']);
  change('other');
  assert.equal(await outcome(WORD), 'other');
  assert.match(await outcome(`require('p/new')`), /Cannot find module/);
  project.write('node_modules/p/new.js', 'module.exports = "new"');
  assert.equal(await outcome(`require('p/new')`), 'new');
});

test('what a program does to the built-ins reaches neither bytecode nor a later run', async (t) => {
  const { project, packages } = setUp(t);
  const sandbox = await openWithOwnCache(t, project, { packages });
  const { value } = await sandbox.run({
    code: `let sawBytes = false;
      const isBytes = (value) => value instanceof ArrayBuffer || ArrayBuffer.isView(value);
      for (const [holder, key] of [[Map.prototype, 'set'], [Object, 'assign'], [Array.prototype, 'forEach']]) {
        const original = holder[key];
        holder[key] = function (...args) {
          sawBytes ||= [this, ...args].flatMap((item) => [item, ...Object.values(item ?? 0)]).some(isBytes);
          return original.apply(this, args);
        };
      }
      require('p').word = 'changed';
      return sawBytes;`,
  });
  assert.equal(value, false);
  assert.equal((await sandbox.run({ code: WORD })).value, 'first');
  const linker = await sandbox.run({ code: `import 'hutch:linker'` });
  assert.match(linker.error.message, /Cannot find module/);
});

test('a run that ends while its import is being linked leaves hutch well', async (t) => {
  const { project, packages } = setUp(
    t,
    `exports.word = "first"; ${'void function () {};'.repeat(1e5)}`,
  );
  const sandbox = await openWithOwnCache(t, project, { packages });
  for (const timeoutMs of [2, 20])
    assert.equal((await sandbox.run({ code: WORD, caps: { timeoutMs } })).limit, 'timeout');
  const { value, error } = await sandbox.run({ code: WORD });
  assert.equal(error ?? value, 'first');
});

test('a run that waited for approval resumes in a new process, with the same code only', async (t) => {
  const { project, config, packages, change } = setUp(t);
  const paid = [];
  const functions = { pay: { approval: true, call: (word) => paid.push(word) } };
  const code = `import { word } from 'p'; await pay(1); return word`;
  const open = () => openWithOwnCache(t, project, { ...config, packages });
  const first = await open();
  const options = { code, functions, approval: { mode: 'later' } };
  const [one, two] = [await first.run(options), await first.run(options)];
  const resume = async ({ runId, pending }) =>
    (await open()).resume(runId, { functions, approve: [pending[0].callId] });

  assert.equal((await resume(one)).value, 'first');
  change('other');
  const { error } = await resume(two);
  assert.equal(error.name, 'ReplayMismatch');
  assert.match(error.message, /installed code of "p" is not what the program imported/);
  assert.equal(paid.length, 1);
});

test('a session keeps its imports across processes, and is lost if they change', async (t) => {
  const { project, config, change } = setUp(t);
  const options = { config, flags: ['--session', 'work'] };
  await project.value(`import p from 'p'; p.count = 1`, options);
  fs.rmSync(project.path('cache'), { recursive: true });
  assert.deepEqual(await project.value(`[p, require('p') === p]`, options), [
    { word: 'first', count: 1 },
    true,
  ]);
  change('other');
  const { error } = await project.run('p.word', options);
  assert.equal(error.name, 'SessionLost');
  assert.match(error.message, /installed code of "p"/);
});

test("the model's descriptions list the packages", async (t) => {
  const { project, config } = setUp(t);
  const gateway = await connect(t, project, { config });
  const { tools } = await gateway.client.listTools();
  const listed = /npm packages to import or require: p v1\./;
  assert.match(tools.find(({ name }) => name === 'execute').description, listed);
  assert.match(
    (await project.exec(['types', '--config', project.path('hutch.json')])).stdout,
    listed,
  );
});

test('the SDK looks beside the application, wherever that was started', async (t) => {
  const { project } = setUp(t);
  const app = project.write(
    'src/app.mjs',
    `import { createSandbox } from ${JSON.stringify(`${root}/sdk/dist/index.js`)};
    const sandbox = await createSandbox({ program: process.argv[2], packages: ['p'] });
    console.log((await sandbox.run({ code: "require('p').word" })).value);
    await sandbox.dispose();`,
  );
  const { stdout } = await project.exec([app, program], { command: process.execPath, cwd: '/' });
  assert.equal(stdout, 'first\n');
});
