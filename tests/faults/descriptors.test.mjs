// A long-lived hutch whose workers cannot be handed over gives errors, and leaves no zombie.
import assert from 'node:assert/strict';
import test from 'node:test';

import { Scratch, childrenOf, eventually, program, testProgram } from '../support/hutch.mjs';
import { Trial } from './sweep.mjs';

function startUnder(t, command, flags, pool) {
  const scratch = new Scratch(t);
  const args = [...flags, '--', program, 'rpc', '--config', scratch.write('hutch.json', { pool })];
  return new Trial(scratch.start(args, { command }));
}

test('a worker that its zygote forked and never announced is reaped', async (t) => {
  const trial = startUnder(t, testProgram('without'), ['sendmsg'], { size: 0 });
  const { result } = await trial.ask('run', { code: 'return 1' });
  assert.match(result.error.message, /cannot hand over a worker/);
  await eventually(() => childrenOf(trial.child.pid).length === 0);
  assert.equal(await trial.end(), 0);
});

test('a rush that uses up every descriptor passes, and leaves nothing behind', async (t) => {
  const trial = startUnder(t, 'prlimit', ['--nofile=32'], { size: 0, max: 64 });
  const code = 'await new Promise((wake) => setTimeout(wake, 50)); return input';
  const run = async (input) => (await trial.ask('run', { code, input })).result;
  const results = await Promise.all(Array.from({ length: 60 }, (_, input) => run(input)));
  for (const [input, result] of results.entries()) {
    if (result.status === 'ok') assert.equal(result.value, input);
    else assert.match(result.error.message, /too many open files/i);
  }
  assert.equal((await run('afterwards')).value, 'afterwards');
  await eventually(() => childrenOf(trial.child.pid).length === 1, 'the zygote to be alone');
  assert.equal(await trial.end(), 0);
});
