// What a session's runs share, and what they do not.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { test } from 'node:test';

import { allText, connect } from '../gateway/client.mjs';
import { eventually, Scratch } from '../support/hutch.mjs';
import { setUp } from './support.mjs';

/** Each is a session: programs, and then the value of the last. */
const NOTEBOOKS = {
  'every kind of declaration': [
    'const a = 1, { b, c: [d = 3], ...rest } = { b: 2, c: [], e: 4 }; let f; var g = 5',
    'class Box { size = a }\nfunction twice(n) { return n * 2 }\nfor (var i = 0; i < 6; i++);',
    '[a, b, d, rest.e, f, g, new Box().size, twice(i), twice.name, Box.name]',
    [1, 2, 3, 4, null, 5, 1, 12, 'twice', 'Box'],
  ],
  'a name may be declared again, and earlier code sees the new value': [
    'const rate = 2; function base() { return 10 } const total = () => base() * rate; let x = 1',
    'const rate = rate + 1; function base() { return 100 } let x',
    '[total(), x === undefined]',
    [300, true],
  ],
  'imports in each form': [
    'import path, { join as glue } from "node:path"; import * as util from "node:util"; import "node:url"',
    '[path.sep, glue("a", "b"), util.format("%d", 1)]',
    ['/', 'a/b', '1'],
  ],
  TypeScript: [
    'const plain = 1',
    'interface Row { n: number }\nenum Unit { Kg = 4 }\nconst rows: Row[] = [{ n: plain }]',
    'import { sep, ParsedPath } from "node:path"; let parsed: ParsedPath',
    'rows.map((row: Row) => row.n + Unit.Kg + sep)',
    ['5/'],
  ],
  'a lone function is declared, and not called': [
    'function die() { throw 1 }',
    'typeof die',
    'function',
  ],
  'a variable does not replace a global that hutch itself uses': [
    'const URL = "https://a.test/x"; const Promise = 1; const Object = 2',
    'new Request(URL).url',
    'https://a.test/x',
  ],
  'exports are declarations': [
    'export const a = 1; export function f() { return 2 }',
    'export default function g() { return 4 }',
    'const h = () => 8; export { h as default }',
    'export default async () => a + f() + g() + h()',
    15,
  ],
  'a block that is meant as an object': ['const a = 1', '{ a, b: 2 }', { a: 1, b: 2 }],
};

for (const [name, steps] of Object.entries(NOTEBOOKS)) {
  test(name, async (t) => {
    const { value, start } = await setUp(t);
    const [last, expected] = steps.slice(-2);
    for (const code of steps.slice(0, -2)) await value(code);
    assert.deepEqual(await value(last), expected);
    assert.deepEqual(await start().value(last), expected, 'after a replay in another process');
  });
}

test('a throw keeps what was done before it, and names its own line', async (t) => {
  const { run, value, start } = await setUp(t);
  await value('const kept = "old"\n\nfunction broken() { null.x }');
  const { error } = await run('const before = 1;\nconst kept = broken(), after = 2');
  assert.deepEqual([error.name, error.line, error.column], ['TypeError', 2, 14]);
  assert.equal((await run('const = 1')).error.name, 'SyntaxError');
  assert.match(
    (await run('import { no } from "node:path"; no')).error.message,
    /no export named 'no'/,
  );
  assert.equal((await run('after')).error.name, 'ReferenceError');
  assert.deepEqual(await start().value('[before, kept]'), [1, 'old']);
});

test('sessions, tenants and plain runs share nothing', async (t) => {
  const { value } = await setUp(t);
  await value('const secret = 1');
  for (const params of [{ session: 'other' }, { session: undefined }, { tenant: 'b' }])
    assert.equal(await value('typeof secret', params), 'undefined');
  await assert.rejects(value('1', { session: 'a b' }), /session's name/);
});

test('each run has its own input, logs and caps', async (t) => {
  const { run } = await setUp(t);
  const code = 'console.log(input); console.log(2); await shop.list()';
  const first = await run(code, { input: 'a', caps: { maxOps: 1, maxLogLines: 1 } });
  const second = await run(code, { input: 'b', caps: { maxOps: 1 } });
  assert.deepEqual(
    [first, second].map(({ logs, stats }) => [logs.map(({ text }) => text), stats.logsDropped]),
    [
      [['a'], 1],
      [['b', '2'], 0],
    ],
  );
  assert.equal(second.status, 'ok');
});

test('a function from an earlier run has only the rights of the present one', async (t) => {
  const { shop, run, value } = await setUp(t);
  await value('const { list, pay } = shop; await pay(1)', { approval: 'all' });
  assert.equal((await run('await pay(2)', { approval: 'deny' })).error.name, 'ApprovalRejected');
  const functions = [{ name: 'other.first' }, { name: 'shop.list' }];
  assert.deepEqual(await value('list()', { functions }), [1, 2, 3]);
  assert.equal((await run('await pay(3)', { functions })).error.name, 'UnknownFunction');
  assert.equal(await value('typeof shop', { functions: [] }), 'undefined');
  assert.deepEqual(shop.inputsOf('pay'), [1]);
});

test('no timer and no call of an earlier run goes on in a later one', async (t) => {
  const { shop, run, value, start } = await setUp(t);
  await value('setInterval(() => shop.note("tick"), 1000); return 1');
  const failed = await run(`let reached = false;
    const pending = shop.list().then(() => { reached = true; return shop.note("late") });
    Promise.reject(new Error("early")); queueMicrotask(() => queueMicrotask(() => {}));`);
  assert.equal(failed.error.message, 'early');
  const wait = 'await new Promise((done) => setTimeout(done, 1100)); return reached';
  assert.deepEqual([await value(wait), await start().value('reached')], [false, false]);
  assert.deepEqual(shop.inputsOf('note'), []);
});

test('runs that come together take turns, in order', async (t) => {
  const { value, start } = await setUp(t);
  await value('let seen = []');
  const step = (n) => `var mine = seen; await shop.list(); seen = [...mine, ${n}]`;
  await Promise.all([1, 2, 3, 4].map((n) => value(step(n))));
  const other = start();
  await Promise.all([value(step(5)), other.value(step(5)), value(step(5)), other.value(step(5))]);
  assert.deepEqual(await value('seen'), [1, 2, 3, 4, 5, 5, 5, 5]);
});

test('the gateway, `hutch run` and `hutch repl` use the same sessions', async (t) => {
  const scratch = new Scratch(t);
  const { call } = await connect(t, scratch);
  await call('execute', { session: 'work', code: 'const a = 1' });
  await scratch.value('const b = a + 1', { flags: ['--session', 'work'] });
  const stdin = 'function sum() {\n  return a + b\n}\nnope\n\nsum()\n';
  const { stdout, stderr } = await scratch.exec(['repl', '--session', 'work'], { stdin });
  assert.deepEqual([stdout, stderr.split('\n')[0]], ['3\n', 'ReferenceError: nope is not defined']);
  assert.equal(allText(await call('execute', { session: 'work', code: 'sum()' })), '3');
  assert.equal(allText(await call('execute', { session: '', code: 'typeof a' })), 'undefined');

  assert.equal((await scratch.exec(['repl'], { stdin: 'let n = 6\nn * 7\n' })).stdout, '42\n');
  const listed = JSON.parse((await scratch.exec(['sessions', '--json'])).stdout);
  assert.deepEqual(
    listed.map(({ name }) => name),
    ['work'],
  );
});

test('`hutch repl` drops unfinished code whose run is refused, and ends with its input', async (t) => {
  const scratch = new Scratch(t);
  const repl = scratch.start(['repl', '--session', 'work']);
  let refusals = 0;
  repl.stderr.on('data', () => ++refusals > 10 && repl.kill('SIGKILL'));
  repl.stdin.write('if (true) {\n');
  await eventually(async () => /error/.test((await scratch.exec(['runs'])).stdout));
  const waiting = await scratch.run('await (await import("node:fs/promises")).writeFile("a", "")', {
    config: { workspace: { root: new Scratch(t).dir }, approval: { require: ['node:fs.*'] } },
    flags: ['--session', 'work', '--approve', 'later'],
  });
  assert.equal(waiting.status, 'pending');
  repl.stdin.end('}\n');
  assert.deepEqual([(await once(repl, 'close'))[0], refusals], [0, 1]);
});
