import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { Workspace } from './support.mjs';

const workspace = { root: 'work' };

const REFUSED = [
  [{ workspace: { root: 'work', acess: 'read-only' } }, /workspace: unknown key "acess"/],
  [{ workspace: { root: 'work', access: 'rw' } }, /"access" must be/],
  [{ workspace: {} }, /"root" is missing/],
  [{ workspace: { root: 'nowhere' } }, /cannot use .*nowhere/],
  [{ workspace: { root: '.' } }, /contains the config/],
  [{ workspace: { root: '/' } }, /contains the config/],
  [{ workspace, store: 'work/deep/runs.db' }, /contains the store/],
  [{ workspace, store: 'to-work/runs.db' }, /contains the store/],
  [{ workspace, store: 'work/to-outside/runs.db' }, /contains the store/],
  [{ workspace, modules: { 'ws:artifacts': { root: 'work/kept' } } }, /contains the artifacts/],
  [{ modules: { 'ws:git': {} } }, /"ws:git": it needs a workspace/],
  [{ workspace, modules: { 'ws:gti': {} } }, /c\.json: modules: "ws:gti": no such module/],
  [{ workspace, modules: { 'ws:git': { allowNetwrok: true } } }, /unknown key "allowNetwrok"/],
  [{ workspace, modules: { 'ws:git': { allowNetwork: 'no' } } }, /must be true or false/],
  [{ workspace, modules: { 'ws:container': { memoryMb: 0 } } }, /"memoryMb" must be/],
  [{ workspace, modules: { 'ws:container': { rootfs: 'nowhere' } } }, /cannot use .*nowhere/],
  [{ modules: { 'node:fs': 'export {}' } }, /plain word/],
  [{ modules: { 'a/b': 'export {}' } }, /plain word/],
  [{ modules: { fs: 'export {}' } }, /built-in/],
  [{ modules: { lib: {} } }, /either "path" or "source"/],
  [{ modules: { lib: { path: 'nowhere.js' } } }, /cannot read .*nowhere\.js/],
  [{ network: { alow: [] } }, /c\.json: network: unknown key "alow"/],
  [{ network: { allow: ['example.com/path'] } }, /is not a host/],
  [{ network: { allow: [{ host: 'example.com', header: {} }] } }, /unknown key "header"/],
  [{ network: { allow: [{ host: '*', headers: { a: 'b' } }] } }, /too wide/],
];

test('a bad setting is a usage error that names it', async (t) => {
  const work = new Workspace(t);
  fs.symlinkSync('work', work.path('to-work'));
  fs.symlinkSync('../outside', work.path('work/to-outside'));
  for (const [config, message] of REFUSED) {
    const { status, stderr } = await work.exec([
      'run',
      '--config',
      work.write('c.json', config),
      '-e',
      '1',
    ]);
    assert.equal(status, 2, JSON.stringify(config));
    assert.match(stderr, message);
  }
});

test('a bad --allow-net is not blamed on the config', async (t) => {
  const work = new Workspace(t);
  const flags = ['--config', work.write('c.json', {}), '--allow-net', 'a.test,b.test/path'];
  const { status, stderr } = await work.exec(['run', ...flags, '-e', '1']);
  assert.equal(status, 2);
  assert.match(stderr, /--allow-net: "b\.test\/path" is not a host/);
  assert.doesNotMatch(stderr, /c\.json/);
});

test('a workspace may not hold the default store, nor the place of a future config', async (t) => {
  const work = new Workspace(t);
  for (const [variable, message] of [
    ['XDG_STATE_HOME', /the store/],
    ['XDG_CONFIG_HOME', /user's config/],
  ]) {
    const env = { [variable]: work.path('work/home') };
    const { status, stderr } = await work.exec(['run', '--workspace', 'work', '-e', '1'], { env });
    assert.equal(status, 2);
    assert.match(stderr, message);
  }
});

test('the model is told of just the modules that are configured', async (t) => {
  const work = new Workspace(t);
  const describe = async (config) =>
    (await work.exec(['types', '--config', work.write('c.json', config)])).stdout;
  assert.doesNotMatch(await describe({}), /ws:|node:fs|fetch/);

  const config = {
    workspace: { root: 'work', access: 'read-only' },
    modules: { 'ws:git': {}, tax: { source: 'export const rate = 2', description: 'Tax rates.' } },
    network: { allow: [{ host: 'api.example.com', headers: { 'X-Key': 'sesame' } }] },
  };
  const text = await describe(config);
  for (const part of [
    /declare module "ws:git"/,
    /function status\(/,
    /read-only folder/,
    /"tax".*Tax rates/,
    /api\.example\.com/,
  ]) {
    assert.match(text, part);
  }
  assert.doesNotMatch(text, /ws:container|writeFile|sesame/);

  const found = await work.exec(['search', '--config', work.path('c.json'), 'commit history']);
  assert.match(found.stdout, /function log\([^]*node:fs/);
  const { error } = await work.run(`await import('ws:container')`, { config });
  assert.match(error.message, /Cannot find module 'ws:container'.*ws:git, tax/);
});

test("the config's approval rules reach a module's functions", async (t) => {
  const work = new Workspace(t, { 'ws:container': {} });
  const config = { approval: { require: ['ws:container.exec'] } };
  const { error } = await work.attempt(`await exec('touch made')`, { config });
  assert.equal(error.name, 'ApprovalRejected');
  assert.ok(!work.has('made'));
});

test('a run that is resumed in another process repeats no change, and sees what it saw', async (t) => {
  const work = new Workspace(t, { 'ws:container': {} });
  const paused = await work.attempt(
    `fs.appendFileSync('log', 'sync ');
    await fs.appendFile('log', 'async ');
    const seen = await fs.readFile('log', 'utf8');
    await exec('printf command >> log');
    return seen;`,
    { config: { approval: { require: ['ws:container.exec'] } }, flags: ['--approve', 'later'] },
  );
  assert.equal(paused.status, 'pending');
  work.put('log', `${work.read('log')}edited `);
  const { stdout, stderr } = await work.exec(['approve', '--yes', paused.runId]);
  assert.equal(stdout.trim(), 'sync async', stderr);
  assert.equal(work.read('log'), 'sync async edited command');
});
