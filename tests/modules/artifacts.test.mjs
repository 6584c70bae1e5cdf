import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { root } from '../support/hutch.mjs';
import { Workspace, serve } from './support.mjs';

function withArtifacts(t) {
  const work = new Workspace(t, { 'ws:git': {}, 'ws:artifacts': {} });
  work.repository('repo', { 'a.txt': 'one\n' });
  return work;
}

test('an artifact takes a push, and a later run clones it', async (t) => {
  const work = withArtifacts(t);
  const [made, pushed] = await work.evaluate(`
    const made = await artifacts.create('site', { description: 'The "site"', setDefaultBranch: 'live' });
    return [made, await cli('repo', 'push', made.remote, 'main:live')]`);
  assert.equal(pushed.exitCode, 0, pushed.stderr);
  const { id, createdAt, updatedAt, ...rest } = made;
  assert.deepEqual(rest, {
    name: 'site',
    description: 'The "site"',
    defaultBranch: 'live',
    source: null,
    readOnly: false,
    lastPushAt: null,
    remote: 'file:///artifacts/site.git',
  });
  assert.equal(updatedAt, createdAt);

  const [found, listed, deleted] = await work.evaluate(`
    const found = await artifacts.get('site');
    await git.clone({ url: found.remote, dir: 'copy' });
    await artifacts.create('blog');
    return [found, await artifacts.list(), [await artifacts.deleteArtifact('site'), await artifacts.deleteArtifact('site'),
      await fails(() => artifacts.get('site')), (await cli('.', 'ls-remote', found.remote)).exitCode]]`);
  assert.equal(work.read('copy/a.txt'), 'one\n');
  assert.equal(found.id, id);
  assert.ok(found.lastPushAt >= createdAt);
  assert.deepEqual(
    listed.map(({ name, remote }) => [name, remote]),
    [
      ['blog', undefined],
      ['site', undefined],
    ],
  );
  assert.deepEqual(deleted, [true, false, 'ENOENT', 128]);
});

test('an import is a copy, and a read-only one takes no push', async (t) => {
  const work = withArtifacts(t);
  const server = await serve(t);
  const value = await work.evaluate(`
    const { remote, source, defaultBranch } = await artifacts.importArtifact('frozen', { url: 'repo' }, { readOnly: true });
    await git.clone({ url: remote, dir: 'copy' });
    return { source, defaultBranch, push: (await cli('copy', 'push', 'origin', 'main:other')).exitCode,
      planted: (await cli('.', 'init', '--bare', '/artifacts/planted.git')).exitCode,
      missing: await fails(() => artifacts.importArtifact('none', { url: 'nowhere' })),
      far: await fails(() => artifacts.importArtifact('far', { url: '${server.url}' })),
      names: (await artifacts.list()).map(({ name }) => name) };`);
  assert.equal(work.read('copy/a.txt'), 'one\n');
  assert.deepEqual([value.source, value.defaultBranch, value.names], ['repo', 'main', ['frozen']]);
  assert.ok(value.push && value.planted);
  assert.match(value.missing, /does not exist/);
  assert.match(value.far, /allowNetwork/);
  assert.equal(server.requests.length, 0);
});

test('a name is checked, and is given once', async (t) => {
  const work = withArtifacts(t);
  const [bad, rivals, branch] = await work.evaluate(`return [
    await Promise.all(['', '../x', 'a/b', '.hidden', '-x', 'x'.repeat(101), 7].map((name) => fails(() => artifacts.create(name)))),
    await Promise.all([1, 2, 3, 4].map(() => fails(async () => (await artifacts.create('one')).name))),
    await fails(() => artifacts.create('two', { setDefaultBranch: 'a\\n[core]' }))]`);
  for (const message of bad) assert.match(message, /a name is/);
  assert.deepEqual(rivals.map((outcome) => outcome.succeeded ?? outcome).sort(), [
    'EEXIST',
    'EEXIST',
    'EEXIST',
    'one',
  ]);
  assert.match(branch, /not a name for a branch/);

  const readOnly = await work.evaluate(
    `return [await fails(() => artifacts.create('x')), await fails(() => artifacts.deleteArtifact('one')), (await artifacts.list()).length]`,
    { flags: ['--read-only'] },
  );
  assert.deepEqual(readOnly, ['EROFS', 'EROFS', 1]);
});

test('the example clones, edits, tests, commits and pushes', async (t) => {
  const work = new Workspace(t);
  const example = path.join(root, 'examples/workspace');
  const prepared = await work.exec([work.root], { command: path.join(example, 'prepare.sh') });
  assert.equal(prepared.status, 0, prepared.stderr);
  const config = path.join(example, 'hutch.json');
  const { stdout, stderr } = await work.exec([
    'run',
    '--config',
    config,
    '--workspace',
    'work',
    path.join(example, 'fix.js'),
  ]);
  assert.ok(stdout, stderr);
  const { before, after, commit } = JSON.parse(stdout);
  assert.match(before, /^FAIL/);
  assert.match(after, /^ok/);

  const artifact = work.path('state/hutch/artifacts/local/writable/totals.git');
  assert.ok(fs.existsSync(artifact));
  assert.equal(work.git('.', '--git-dir', artifact, 'rev-parse', 'main').trim(), commit);
  assert.match(work.git('.', '--git-dir', artifact, 'show', 'main:total.sh'), /sum \+ number/);
});
