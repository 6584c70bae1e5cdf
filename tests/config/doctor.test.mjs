import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { Scratch, program, testProgram } from '../support/hutch.mjs';
import { mockServer, referenceServer } from '../support/servers.mjs';
import { doctor } from './support.mjs';

test('a sound machine with a real server passes', async (t) => {
  const scratch = new Scratch(t);
  const found = await doctor(scratch, {
    mcpServers: { files: referenceServer('filesystem', '.') },
  });
  assert.deepEqual([found.ok, found.status], [true, 0]);
  const required = found.protections.filter((check) => check.required);
  assert.ok(required.some(({ layer }) => layer === 'seccomp'));
  assert.ok(required.every(({ holds }) => holds));
  assert.ok(found.servers[0].needApproval > 0 && found.servers[0].tools > 5);
});

test('it lists the tools that it will ask about, and patterns that match none', async (t) => {
  const scratch = new Scratch(t);
  const reads = { annotations: { readOnlyHint: true } };
  const tools = {
    wipe: { annotations: { destructiveHint: true } },
    asked: reads,
    hidden: reads,
    read: reads,
  };
  const file = scratch.write('hutch.json', {
    mcpServers: { 's\u001b[2J': mockServer(scratch, { tools }).entry },
    approval: { require: ['*.asked'], deny: ['*.hidden', '*.wpie'] },
  });
  const { status, stdout } = await scratch.exec(['doctor', '--config', file]);
  assert.equal(status, 0);
  assert.match(stdout, /ok +s\\u001b\[2J: 3 tools \(2 behind approval\), 1 denied/);
  assert.match(stdout, /asks before it calls: wipe, asked\n/);
  assert.deepEqual(stdout.match(/(?<=approval pattern ).*/g), ['*.wpie']);
});

test('a server that has fallen silent fails, though its tools are cached', async (t) => {
  const scratch = new Scratch(t);
  const mock = mockServer(scratch, { tools: { a: {} } });
  const config = { mcpServers: { s: mock.entry } };
  assert.equal((await doctor(scratch, config)).status, 0);
  mock.become({ mute: true });
  const { status, servers } = await doctor(scratch, config, { flags: ['--wait-ms', '200'] });
  assert.deepEqual([status, servers[0].problem], [1, 'it did not answer in time']);
});

test('a store that cannot be opened fails', async (t) => {
  const scratch = new Scratch(t);
  const { status, parts } = await doctor(scratch, { store: scratch.write('db', 'x'.repeat(999)) });
  assert.deepEqual([status, parts.map(({ ok }) => ok)], [1, [true, false]]);
});

test('a protection that does not hold fails, and so does a probe that says nothing', async (t) => {
  const scratch = new Scratch(t);
  const check = { layer: 'seccomp', check: 'cannot fork', required: true, holds: false };
  for (const script of [`echo '${JSON.stringify(check)}'`, 'echo rubbish', 'true']) {
    const HUTCH_WORKER = scratch.write('worker', `#!/bin/sh\n${script}`);
    fs.chmodSync(HUTCH_WORKER, 0o755);
    const { status, protections, parts } = await doctor(scratch, {}, { env: { HUTCH_WORKER } });
    assert.deepEqual(
      [status, protections.map(({ holds }) => holds), parts[0].ok],
      [1, [false], false],
    );
  }
});

test('it tries the workspace, which fails where openat2 is blocked', async (t) => {
  const scratch = new Scratch(t);
  scratch.write('work/file', '');
  const { ok, parts } = await doctor(scratch, { workspace: { root: 'work' } });
  assert.deepEqual([ok, parts.at(-1)], [true, { name: 'workspace', ok: true }]);

  const args = ['openat2', '--', program, 'doctor', '--config', 'hutch.json'];
  const { status, stdout } = await scratch.exec(args, { command: testProgram('without') });
  assert.equal(status, 1);
  assert.match(stdout, /FAIL +workspace: .*needs openat2.*RestrictSUIDSGID/);
});
