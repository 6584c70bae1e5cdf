// From a git URL to an installed hutch, on a fresh Debian. `make test-install` runs this.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';
import { root } from '../support/hutch.mjs';
import { RootMachine, makeDebian } from './roots.mjs';
import { shell } from './support.mjs';

const suite = process.env.DEBIAN_SUITE ?? 'trixie';

test(`in a minimal ${suite} with no conda client, a clone`, async (t) => {
  const machine = new RootMachine(t);
  const { scratch, home } = machine;
  const inClone = (script) => machine.sh(`cd clone; ${script}`);
  await makeDebian(scratch, suite, machine.system, '--include=ca-certificates,git,make,sudo');
  machine.writeSystemFile('/etc/sudoers.d/user', 'nobody ALL=(ALL) NOPASSWD: ALL\n');

  // The root reaches npm's registry as this machine does.
  machine.writeSystemFile('/etc/hosts', fs.readFileSync('/etc/hosts'));
  fs.copyFileSync('/etc/ssl/certs/ca-certificates.crt', scratch.path('authorities.pem'));
  machine.env.NODE_EXTRA_CA_CERTS = scratch.path('authorities.pem');
  machine.env.npm_config_registry = (await shell(scratch, 'npm config get registry')).trim();

  await shell(scratch, 'git clone --quiet --bare --no-local "$ROOT" home/origin.git', {
    env: { ROOT: root },
  });
  machine.handOver();
  await machine.sh(`git clone --quiet file://${home}/origin.git clone`);
  const tools = 'for tool in micromamba mamba conda cc node; do command -v $tool || true; done';
  assert.equal(await machine.sh(tools), '');

  await t.test('runs `make demo`, and stays clean', async () => {
    assert.match(await inClone('make demo'), /report\.js\n\{"\w+":[\d.]+/);
    assert.equal(await inClone('git status --porcelain'), '');
  });

  await t.test('installs, stages and uninstalls', async () => {
    await inClone('make install PREFIX=$HOME/prefix');
    await inClone('make install DESTDIR=$HOME/staged PREFIX=/opt/hutch');
    await inClone('diff -r ../prefix ../staged/opt/hutch');
    await inClone('make uninstall DESTDIR=$HOME/staged PREFIX=/opt/hutch');
    assert.equal(await inClone('find ../staged ! -type d'), '');
  });

  await t.test('works once the clone is gone', async () => {
    fs.rmSync(`${home}/clone`, { recursive: true });
    await machine.checkGateway(`${home}/prefix/bin/hutch`);
    await machine.checkLibrary(`${home}/prefix`);
  });
});
