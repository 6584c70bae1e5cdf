// From a git URL to an installed hutch, with nothing built before. `make test-install` runs this.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';
import { pathToFileURL } from 'node:url';
import { root } from '../support/hutch.mjs';
import { Machine, shell } from './support.mjs';

test('a clone builds, installs, and works once it is gone', async (t) => {
  const machine = new Machine(t);
  const { scratch } = machine;
  const prefix = scratch.path('prefix');
  const env = { URL: pathToFileURL(root).href, PREFIX: prefix, MAKEFLAGS: '' };
  const inClone = (script) => shell(scratch, script, { env, cwd: scratch.path('clone') });

  await shell(scratch, 'git clone --quiet "$URL" clone', { env });
  await inClone('make install');
  assert.equal(await inClone('git status --porcelain'), '');

  await inClone('make install DESTDIR="$PWD/../staged" PREFIX=/opt/hutch');
  await inClone('diff -r "$PREFIX" ../staged/opt/hutch');
  await inClone('make uninstall DESTDIR="$PWD/../staged" PREFIX=/opt/hutch');
  assert.equal(await inClone('find ../staged ! -type d'), '');

  fs.rmSync(scratch.path('clone'), { recursive: true });
  await machine.checkGateway(`${prefix}/bin/hutch`);
  await machine.checkLibrary(prefix);
});
