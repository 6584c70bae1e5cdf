import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { program, testProgram } from '../support/hutch.mjs';
import { Workspace } from './support.mjs';

const IMPORTS = `import fs from 'node:fs'; import * as artifacts from 'ws:artifacts';
  import { exec } from 'ws:container'; import { cli } from 'ws:git';`;

test('a tenant sees only its own folder and artifacts, whatever its name', async (t) => {
  const work = new Workspace(t);
  const modules = { 'ws:git': {}, 'ws:container': {}, 'ws:artifacts': {} };
  const config = work.write('hutch.json', { workspace: { root: 'work' }, modules });
  const env = { HUTCH_WORKER: path.join(path.dirname(program), 'hutch-worker') };
  const as = async (tenant, code) => {
    const command = testProgram('as_tenant');
    const { stdout, stderr } = await work.exec([config, tenant, IMPORTS + code], { command, env });
    assert.match(stdout, /"status":"ok"/, stdout + stderr);
    return JSON.parse(stdout).value;
  };

  await as('team-a', `fs.writeFileSync('mine', 'x'); await artifacts.create('site');`);
  const look = `return [(await exec('ls')).stdout, fs.readdirSync('.'), fs.existsSync('../team-a/mine'),
    (await artifacts.list()).length, (await cli({ argv: ['ls-remote', 'file:///artifacts/site.git'] })).exitCode]`;
  assert.deepEqual(await as('team-a', look), ['mine\n', ['mine'], false, 1, 0]);
  for (const tenant of ['team-b', '.', 'b/../team-a']) {
    assert.deepEqual(await as(tenant, look), ['', [], false, 0, 128], tenant);
  }
  assert.deepEqual(fs.readdirSync(work.root), ['%2E', 'b%2F..%2Fteam-a', 'team-a', 'team-b']);
});
