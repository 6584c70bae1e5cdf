// A long-lived hutch whose workers cannot be handed over gives errors, and leaves no zombie.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';

import { Scratch, childrenOf, eventually, program, testProgram } from '../support/hutch.mjs';
import { Trial } from './sweep.mjs';

function startUnder(scratch, [command, ...flags], env) {
  const config = scratch.write('hutch.json', { pool: { size: 0, max: 64 } });
  const args = [...flags, '--', program, 'rpc', '--config', config];
  return new Trial(scratch.start(args, { command, env }));
}

const childCount = (trial) => childrenOf(trial.child.pid).length;

test('a worker whose zygote is killed before it can name it is reaped', async (t) => {
  const trial = startUnder(new Scratch(t), [testProgram('without'), 'sendmsg-kills']);
  const { result } = await trial.ask('run', { code: 'return 1' });
  assert.match(result.error.message, /the zygote died/);
  await eventually(() => childCount(trial) === 0);
  assert.equal(await trial.end(), 0);
});

test('a worker that its zygote cannot hand over is an error, and is reaped', async (t) => {
  const trial = startUnder(new Scratch(t), [testProgram('without'), 'sendmsg']);
  const { result } = await trial.ask('run', { code: 'return 1' });
  assert.match(result.error.message, /cannot hand over a worker/);
  await eventually(() => childCount(trial) === 0);
  assert.equal(await trial.end(), 0);
});

test('it is reaped even if hutch can open no descriptor', async (t) => {
  const scratch = new Scratch(t);
  fs.symlinkSync(path.resolve(program, '../hutch-worker'), scratch.path('worker'));
  const script = `#!/bin/sh\nuntil [ -e go ]; do sleep 0.01; done\nexec ./worker "$@"`;
  const env = { HUTCH_WORKER: scratch.write('late-zygote', script) };
  fs.chmodSync(env.HUTCH_WORKER, 0o755);
  const trial = startUnder(scratch, [testProgram('without'), 'sendmsg'], env);
  const limitTo = (most) => execFileSync('prlimit', [`-p${trial.child.pid}`, `--nofile=${most}:`]);

  const reply = trial.ask('run', { code: 'return 1' });
  await eventually(() => childCount(trial) === 1, 'the zygote');
  await trial.ask('forget', {}); // It is answered only once hutch is done with starting the zygote.
  limitTo(3);
  scratch.write('go', '');
  assert.match((await reply).result.error.message, /too many open files/i);
  await eventually(() => childCount(trial) === 0);
  limitTo(64); // for a sanitizer's last look
  assert.equal(await trial.end(), 0);
});

test('a rush that uses up every descriptor passes, and leaves nothing behind', async (t) => {
  const trial = startUnder(new Scratch(t), ['prlimit', '--nofile=32']);
  const code = 'await new Promise((wake) => setTimeout(wake, 50)); return input';
  const run = async (input) => (await trial.ask('run', { code, input })).result;
  const results = await Promise.all(Array.from({ length: 60 }, (_, input) => run(input)));
  for (const [input, result] of results.entries()) {
    // The same limit bounds the descriptors that are on their way from a zygote.
    if (result.status === 'ok') assert.equal(result.value, input);
    else assert.match(result.error.message, /too many (open files|references)/i);
  }
  await eventually(() => childCount(trial) <= 1, 'the workers to be gone');
  assert.equal((await run('afterwards')).value, 'afterwards');
  await eventually(() => childCount(trial) === 1, 'the zygote to be alone');
  assert.equal(await trial.end(), 0);
});
