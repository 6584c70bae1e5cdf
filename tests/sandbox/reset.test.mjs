import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { eventually } from '../support/hutch.mjs';
import { isAlive, open, statusOf } from './open.mjs';

const pool = { size: 0, isolation: 'reset' };
const MESSY = `
  const seen = [typeof left, [].left, typeof URL.left, input];
  globalThis.left = Array.prototype.left = URL.left = 'secret'.repeat(1000);
  JSON.stringify = null;
  setInterval(() => console.log('still here'), 1);
  await new Promise((resolve) => resolve(new Date()));
  return { seen, random: Math.random(), id: crypto.randomUUID() };`;

test('one worker serves run after run, and each finds it as new', async (t) => {
  const { run, settle } = await open(t, { pool });
  await run('return 1');
  const [worker] = await settle(1);
  const values = [];
  for (let n = 0; n < 50; n++) {
    const { value, logs } = await run(MESSY, { input: n });
    assert.deepEqual([value.seen, logs], [['undefined', undefined, 'undefined', n], []]);
    values.push(value.random, value.id);
  }
  assert.equal(new Set(values).size, 100);
  assert.deepEqual(await settle(1), [worker]);
});

/** The bytes of each private mapping that no file backs: the arena, and the image's copy. */
function readAnonymousMemory(pid) {
  const memory = fs.openSync(`/proc/${pid}/mem`, 'r');
  const maps = fs.readFileSync(`/proc/${pid}/maps`, 'utf8');
  const ranges = [...maps.matchAll(/^(\w+)-(\w+) r[w-]-p 0+ 00:00 0 *$/gm)].map(([, from, to]) => [
    BigInt(`0x${from}`),
    BigInt(`0x${to}`),
  ]);
  const large = ranges.filter(([from, to]) => to - from >= 256 * 1024);
  const contents = large.map(([from, to]) => {
    const bytes = Buffer.alloc(Number(to - from));
    fs.readSync(memory, bytes, 0, bytes.length, from);
    return bytes;
  });
  fs.closeSync(memory);
  return Buffer.concat(contents);
}

test(
  'the restored heap equals the zygote’s, byte for byte',
  { skip: process.getuid() !== 0 && 'only root may read a worker' },
  async (t) => {
    const { run, settle, zygotes } = await open(t, { pool });
    let during;
    const functions = {
      's.look': async () => void (during = readAnonymousMemory((await settle(1))[0])),
    };
    assert.equal((await run(`await s.look(); ${MESSY}`, { functions })).status, 'ok');
    const [worker] = await settle(1);
    await eventually(() => statusOf(worker, 'State').startsWith('S'));
    const image = readAnonymousMemory(zygotes()[0]);
    assert.ok(image.length >= 2 * 1024 * 1024 && !during.equals(image));
    assert.ok(readAnonymousMemory(worker).equals(image));
  },
);

test('anything but a clean, small run ends the worker', async (t) => {
  const { run, settle } = await open(t, { pool });
  const endings = [
    ['throw new Error("no")', {}, 'error'],
    ['for (;;);', { caps: { busyMs: 50 } }, 'limit'],
    ['globalThis.big = new ArrayBuffer(1e7); return 1', {}, 'ok'],
  ];
  for (const [code, options, status] of endings) {
    await run('return 1');
    const [worker] = await settle(1);
    assert.equal((await run(code, options)).status, status);
    await eventually(() => !isAlive(worker), `the end of the worker after ${code}`);
  }
});

test('CPU time and memory are capped run by run', async (t) => {
  const { run } = await open(t, { pool });
  const work = 'let sum = 0; for (let i = 0; i < 3e5; i++) sum += i; return 1';
  for (let used = 0; used < 600;) {
    const { status, stats } = await run(work, { caps: { busyMs: 200 } });
    assert.equal(status, 'ok');
    used += stats.cpuMs;
  }
  await run('return 1', { caps: { memoryMb: 8 } });
  assert.equal((await run('return new ArrayBuffer(1e8).byteLength')).value, 1e8);
});

test('answers that come after the value never reach the next run', async (t) => {
  const { run } = await open(t, { pool });
  const functions = { 's.echo': (n) => n };
  const lane = async (first) => {
    for (let n = first; n < first + 100; n++) {
      const code = `const own = s.echo(${n}); for (let i = 0; i < 3; i++) s.echo(-1); return await own`;
      assert.equal((await run(code, { functions })).value, n);
    }
  };
  await Promise.all([0, 100, 200, 300].map(lane));
});
