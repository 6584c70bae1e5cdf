import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { childrenOf, eventually } from '../support/hutch.mjs';
import { isAlive, makeGate, open, statusOf } from './open.mjs';

function killIfThere(pid) {
  try {
    process.kill(pid, 'SIGKILL');
  } catch (error) {
    assert.equal(error.code, 'ESRCH');
  }
}

test('two workers are warm before any run, and each serves one', async (t) => {
  const { run, settle } = await open(t);
  const warm = await settle(2);
  await run('globalThis.left = 1');
  assert.equal((await run('return typeof left')).value, 'undefined');
  await eventually(() => !warm.every(isAlive));
  await settle(2);
});

test('a pool of size 0 keeps no worker, and still runs', async (t) => {
  const { run, settle } = await open(t, { pool: { size: 0 } });
  const results = await Promise.all([1, 2, 3].map((n) => run(`return ${n}`)));
  assert.deepEqual(
    results.map((result) => result.value),
    [1, 2, 3],
  );
  await settle(0);
});

test('it grows to its maximum, then queues, then refuses as busy', async (t) => {
  const { run, workers } = await open(t, { pool: { size: 1, max: 3, queue: 2 } });
  const gate = makeGate();
  const accepted = Array.from({ length: 5 }, () =>
    run('await gate.pass(); return 1', gate.options),
  );
  await eventually(() => gate.arrived === 3);
  const refused = await run('return 1').then(
    (result) => result.error,
    (error) => error,
  );
  assert.match(refused.message, /busy/);
  assert.deepEqual([workers().length, gate.arrived], [3, 3]);
  gate.release();
  assert.deepEqual(
    (await Promise.all(accepted)).map((result) => result.value),
    [1, 1, 1, 1, 1],
  );
});

test('a waiting run takes the place of a warm worker of another flavor', async (t) => {
  const { run } = await open(t, { pool: { size: 1, max: 1 } });
  for (const code of ['return 1', 'const n: number = 1; return n', 'return 1']) {
    assert.equal((await run(code)).value, 1);
  }
});

test('killing idle workers or the zygote fails no run', async (t) => {
  const { run, settle, workers, zygotes } = await open(t);
  for (let round = 0; round < 15; round++) {
    await eventually(() => workers().length >= 2 && zygotes().length === 1);
    [workers(), zygotes(), [...workers(), ...zygotes()]][round % 3].forEach(killIfThere);
    const result = await run(`return ${round}`);
    assert.equal(result.value, round, JSON.stringify(result.error));
  }
  await eventually(() => zygotes().length === 1);
  await settle(2);
});

test('a run under way outlives its zygote', async (t) => {
  const { run, zygotes } = await open(t);
  const gate = makeGate();
  const running = run('await gate.pass(); return "done"', gate.options);
  await eventually(() => gate.arrived);
  const [zygote] = zygotes();
  process.kill(zygote, 'SIGKILL');
  await eventually(() => !isAlive(zygote));
  gate.release();
  assert.equal((await running).value, 'done');
});

test('a worker that dies is a crash of its own run alone, and retires its zygote', async (t) => {
  const { run, settle, zygotes } = await open(t, { pool: { size: 0 } });
  const gate = makeGate();
  const doomed = run('console.log("before"); await gate.pass()', gate.options);
  await eventually(() => gate.arrived === 1);
  const [[victim], [zygote]] = [await settle(1), zygotes()];
  const other = run('await gate.pass(); return "fine"', gate.options);
  await eventually(() => gate.arrived === 2);

  process.kill(victim, 'SIGSEGV');
  const result = await doomed;
  assert.deepEqual(
    [result.status, result.limit, result.logs[0].text],
    ['limit', 'crash', 'before'],
  );
  assert.match(result.error.message, /SIGSEGV/);
  gate.release();
  assert.equal((await other).value, 'fine');
  await eventually(() => !isAlive(zygote));
});

test('an idle hutch is never woken', async (t) => {
  const { run, pid, settle } = await open(t);
  await settle(2);
  await run('return 1');
  const switches = () =>
    [pid, ...childrenOf(pid)].map((id) => statusOf(id, 'voluntary_ctxt_switches')).join();
  await eventually(async () => {
    const before = switches();
    await sleep(1200);
    return switches() === before;
  });
});

test('500 different programs leave descriptors and children flat', async (t) => {
  const { run, pid, settle } = await open(t, { pool: { size: 0 } });
  const descriptors = () => fs.readdirSync(`/proc/${pid}/fd`).length;
  const onlyTheZygote = () => childrenOf(pid).length === 1;
  await run('return 0');
  await settle(0);
  await eventually(onlyTheZygote);
  const before = descriptors();
  for (let n = 0; n < 500; n++) assert.equal((await run(`return ${n} * 2`)).value, n * 2);
  await eventually(() => onlyTheZygote() && descriptors() <= before);
});

test('nothing outlives a hutch that is killed', async (t) => {
  const { run, pid } = await open(t);
  let started = false;
  const spinning = run('console.log("started"); for (;;);', { onLog: () => (started = true) });
  await eventually(() => started);
  const children = childrenOf(pid);
  process.kill(pid, 'SIGKILL');
  await spinning;
  await eventually(() => !children.some(isAlive));
});

test('a worker program that is missing or broken is named', async (t) => {
  for (const [worker, cause] of [
    ['/nowhere/hutch-worker', /nowhere.*No such file/],
    ['/bin/false', /zygote died/],
  ]) {
    const { error } = await (await open(t, {}, worker)).run('return 1');
    assert.equal(error.name, 'SandboxUnavailable');
    assert.match(error.message, cause);
  }
});
