// What arm.slow.mjs runs inside its virtual machine, as root, under systemd.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import test from 'node:test';
import { eventually, program } from '../support/hutch.mjs';
import { checkMainJob } from './job.mjs';

const AS_NOBODY = '--reuid=65534 --regid=65534 --clear-groups env HOME=/job'.split(' ');
const output = (command, ...args) => execFileSync(command, args, { encoding: 'utf8', cwd: '/job' });
output('chown', '-R', '65534:65534', '/job');

test('hutch doctor finds that every protection holds', (t) => {
  assert.equal(os.machine(), 'aarch64');
  const args = ['doctor', '--json', '--config', 'hutch.json'];
  const { ok, protections, jail } = JSON.parse(output('setpriv', ...AS_NOBODY, program, ...args));
  assert.deepEqual([ok, jail.ok, protections.filter(({ holds }) => !holds)], [true, true, []]);
  t.diagnostic(`${protections.length} protections hold on Linux ${os.release()}`);
});

test('the gateway runs the main job', () => {
  const args = [...AS_NOBODY, program, 'mcp', '--config', 'hutch.json'];
  return checkMainJob({ command: 'setpriv', args, cwd: '/job' }, '/job');
});

test('the systemd unit serves runs that use a workspace and the jail', async (t) => {
  const config = {
    tokens: [{ token: 'sesame', tenant: 'default' }],
    workspace: { root: '/var/lib/hutch-workspace' },
    modules: { 'ws:container': {} },
  };
  fs.mkdirSync('/etc/hutch');
  fs.writeFileSync('/etc/hutch/config.json', JSON.stringify(config));
  output('cp', '/usr/local/share/doc/hutch/deploy/hutch.service', '/etc/systemd/system/');
  output('systemd-sysusers', '--inline', 'u hutch - - /var/lib/hutch');
  output('systemctl', 'start', 'hutch');
  t.after(() => t.diagnostic(output('journalctl', '--unit', 'hutch')));

  const url = 'http://127.0.0.1:8080';
  await eventually(async () => (await fetch(`${url}/readyz`).catch(() => ({}))).ok, 'the server');
  const code = `
    import fs from 'node:fs';
    import { exec } from 'ws:container';
    fs.writeFileSync('note', 'hello');
    return (await exec('cat note')).stdout;`;
  const response = await fetch(`${url}/v1/runs`, {
    method: 'POST',
    headers: { authorization: 'Bearer sesame', 'content-type': 'application/json' },
    body: JSON.stringify({ code }),
  });
  const result = await response.json();
  assert.equal(result.value, 'hello', JSON.stringify(result));
});
