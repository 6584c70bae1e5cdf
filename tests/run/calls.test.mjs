import assert from 'node:assert/strict';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { makeGate, open } from '../sandbox/open.mjs';
import { eventually } from '../support/hutch.mjs';

test('calls overlap up to maxConcurrentOps, and the rest queue', async (t) => {
  const { run } = await open(t, { caps: { maxConcurrentOps: 4 } });
  const gate = makeGate();
  const running = run(
    'return (await Promise.all(Array.from({ length: 10 }, () => gate.pass()))).length',
    gate.options,
  );
  await eventually(() => gate.arrived === 4);
  await run('return "a whole run later"');
  assert.equal(gate.arrived, 4);
  gate.release();
  assert.deepEqual([(await running).value, gate.arrived], [10, 10]);
});

test('answers reach their own calls, in whatever order they come', async (t) => {
  const { run } = await open(t);
  // Each run's three calls are answered last first, once all have arrived.
  const reversing = () => {
    const answers = [];
    const answer = (given) =>
      new Promise((resolve) => {
        if (answers.unshift(() => resolve(given)) === 3) answers.forEach((each) => each());
      });
    return { 's.echo': answer };
  };
  const results = await Promise.all(
    Array.from({ length: 20 }, (_, n) =>
      run(`return Promise.all([30, 1, ${n}].map((n) => s.echo(n)))`, { functions: reversing() }),
    ),
  );
  results.forEach((result, n) => assert.deepEqual(result.value, [30, 1, n]));
});

test('calls still open at the end get a moment, then are cancelled as unfinished', async (t) => {
  const { run } = await open(t);
  let signal;
  const functions = {
    's.quick': () => sleep(20),
    's.silent': (_, context) => ((signal = context.signal), new Promise(() => {})),
  };
  const { value, calls } = await run('s.quick(); s.silent(); return 1', { functions });
  assert.deepEqual([value, calls[0].ok, calls[1].ok, calls[1].unfinished], [1, true, false, true]);
  await eventually(() => signal.aborted);
});

test('a program that has thrown starts none of its queued calls', async (t) => {
  const { run } = await open(t, { caps: { maxConcurrentOps: 1 } });
  const sent = [];
  const functions = { 's.send': (n) => sleep(300, sent.push(n)) };
  const result = await run('s.send(1); s.send(2); throw new Error("stop")', { functions });
  assert.deepEqual(
    [result.error.message, sent, result.calls.map((call) => call.ok)],
    ['stop', [1], [true, false]],
  );
});

test('an abort ends a busy run, and keeps its logs', async (t) => {
  const { run } = await open(t);
  const abort = new AbortController();
  const result = await run('console.log("spinning"); for (;;);', {
    signal: abort.signal,
    onLog: () => abort.abort(),
  });
  assert.deepEqual([result.status, result.logs[0].text], ['aborted', 'spinning']);
});

test('a promise that nothing can settle fails at once', async (t) => {
  const { run } = await open(t);
  assert.match((await run('await new Promise(() => {})')).error.message, /can never settle/);
});

test('JSON from the host reads as it does in Node', async (t) => {
  const { run } = await open(t);
  const numbers = [
    0.1,
    -2.5e-7,
    1e-300,
    123456.789012345,
    0.1 + 0.2,
    2 ** 31,
    -(2 ** 53 - 1),
    5e-324,
    4.35,
  ];
  const texts = ['', 'a\0b', '"\\\n', 'é🙂', '\ud83d', '\u2028'];
  const keys = JSON.parse(
    '{"__proto__":{"a":1},"":1,"2":2,"1":[[],{}],"ab":1,"a\\"b":2,"aab":3,"abb":4}',
  );
  const many = Object.fromEntries(
    Array.from({ length: 300 }, (_, n) => [`k${n}`, { [`k${299 - n}`]: n }]),
  );
  const value = { numbers, texts, keys, many, flags: [true, false, null] };
  const result = await run('const value = await s.get(); return [JSON.stringify(value), value]', {
    functions: { 's.get': () => value },
  });
  assert.deepEqual(result.value, [JSON.stringify(value), value]);
});
