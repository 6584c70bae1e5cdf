import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import readline from 'node:readline';
import { test } from 'node:test';
import { Workspace } from './support.mjs';

const IMPORTS = `import fs from 'node:fs'; import * as artifacts from 'ws:artifacts';
  import { exec } from 'ws:container'; import { cli } from 'ws:git';`;

test('a tenant sees only its own folder and artifacts, whatever its name', async (t) => {
  const work = new Workspace(t);
  const modules = { 'ws:git': {}, 'ws:container': {}, 'ws:artifacts': {} };
  const config = work.write('hutch.json', { workspace: { root: 'work' }, modules });
  const rpc = work.start(['rpc', '--config', config]);
  const replies = readline.createInterface(rpc.stdout);
  const as = async (tenant, code) => {
    const params = { tenant, code: IMPORTS + code };
    rpc.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'run', params })}\n`);
    const [line] = await once(replies, 'line');
    assert.match(line, /"status":"ok"/);
    return JSON.parse(line).result.value;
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
