import assert from 'node:assert/strict';
import test from 'node:test';
import { format } from 'node:util';
import { Scratch } from '../support/hutch.mjs';
import { eachRow, openRunner } from './support.mjs';

const ARGUMENTS = [
  '',
  '"a", 1, -0, 0, NaN, true, null, undefined, 2n, Symbol("s")',
  '"100%"',
  '"%s has %d, %i, %f, %j and %o %%", "a", "2", 2.5, "1.5", { a: 1 }, 1, "extra"',
  '"%cstyled", "color: red"',
  '{ a: 1, "b-c": "x", 3: [], d: {}, $e: null }',
  '{ a: { b: { c: { d: 1 }, e: [1], f: {} } } }',
  `["it's", 'a\\nb', "é🙂"]`,
  '[1, , 3], Object.assign([1], { k: 2 })',
  'Array.from({ length: 120 }, (_, i) => i)',
  'Array.from({ length: 3 }, (_, id) => ({ id, name: "customer " + id, tags: ["a", "b"] }))',
  'new Map([["k", { a: 1 }]]), new Set([1, "a"])',
  'new Date(0), /a/g, new Uint8Array(2), new Number(1)',
  'new (class Point { x = 1 })(), class A {}, function f() {}, async () => {}',
  '{ get a() { return 1 }, [Symbol.iterator]: undefined, u: undefined }.u, { get a() { return 1 } }',
  'Object.create(null), Object.groupBy?.([], String) ?? Object.create(null)',
  '(() => { const o = { a: [] }; o.a.push(o); return o })()',
  'new Map([["k", 1]]).keys(), { s: new Set([1, { a: 2 }]).values() }, new Set().values()',
  // Across the width at which a line breaks, at each depth.
  ...Array.from({ length: 24 }, (_, i) => {
    const entries = `{ a: "${'x'.repeat(42 + i)}", b: 1 }`;
    return `${entries}, [${entries}], { o: { p: ${entries} } }, ["${'y'.repeat(56 + i)}"]`;
  }),
];

const texts = ({ logs }) => logs.map(({ text }) => text);

test('arguments are printed as Node prints them', async (t) => {
  const { run } = await openRunner(t);
  await eachRow(
    ARGUMENTS.map((list) => [list]),
    async (list) =>
      assert.deepEqual(texts(await run(`console.log(${list})`)), [format(...eval(`[${list}]`))]),
  );
});

test('an error is printed with its stack, its fields and its cause', async (t) => {
  const { run } = await openRunner(t);
  const [text] = texts(
    await run(
      'console.error({ e: Object.assign(new TypeError("a", { cause: new Error("b") }), { code: 1 }) })',
    ),
  );
  assert.match(text, /e: TypeError: a\n +at program:1:34 \{\n +code: 1,\n +\[cause\]: Error: b\n/);
});

test('the rest of the console', async (t) => {
  const { run } = await openRunner(t);
  const { logs } = await run(`
    console.group("g"); console.info("a\\nb"); console.groupEnd(); console.groupEnd();
    console.count(); console.count(); console.countReset(); console.count();
    console.assert(true, "no"); console.assert(false, "%d left", 2);
    console.dir({ a: { b: 1 } }, { depth: 0 });
    console.table([{ a: 1, b: "日本" }, { a: [2] }, 3]);
    console.table(new Map([["k", 1]]));
    console.trace("here");
    process.stdout.write("100%s\\n");
    console.time("t"); console.timeEnd("t")`);
  assert.match(logs.pop().text, /^t: [\d.]+m?s$/);
  assert.equal(
    logs
      .map(({ level, text }) => `${level}:\n${text}`)
      .join('\n')
      .replaceAll('log:\n', ''),
    `g
info:
  a
  b
default: 1
default: 2
default: 1
warn:
Assertion failed: 2 left
{ a: [Object] }
┌─────────┬───────┬────────┬────────┐
│ (index) │ a     │ b      │ Values │
├─────────┼───────┼────────┼────────┤
│ 0       │ 1     │ '日本' │        │
│ 1       │ [ 2 ] │        │        │
│ 2       │       │        │ 3      │
└─────────┴───────┴────────┴────────┘
┌───────────────────┬─────┬────────┐
│ (iteration index) │ Key │ Values │
├───────────────────┼─────┼────────┤
│ 0                 │ 'k' │ 1      │
└───────────────────┴─────┴────────┘
error:
Trace: here
    at program:8:13
100%s`,
  );
});

test('a promise shows its state, and logging changes nothing', async (t) => {
  const { run } = await openRunner(t);
  const result = await run(`const failed = Promise.reject(3), keys = new Set([1, 2]).keys();
    console.log(Promise.resolve({ a: 1 }), new Promise(() => {}), failed, keys);
    require("url").parse("https://a.test");
    console.assert(false, { a: 1 });
    return [await failed.catch(String), ...keys]`);
  assert.deepEqual(result.value, ['3', 1, 2]);
  assert.deepEqual(texts(result), [
    'Promise { { a: 1 } } Promise { <pending> } Promise { <rejected> 3 } [Set Iterator] { 1, 2 }',
    'Assertion failed { a: 1 }',
  ]);
});

test('an iterator that is logged as data is not used up', async (t) => {
  const code = 'const items = (function* () { yield 1 })(); console.log({ items }); [...items]';
  const stdin = `${JSON.stringify({ type: 'execute', code, tools: [] })}\n`;
  const { stdout } = await new Scratch(t).exec(['ipc'], { stdin });
  assert.deepEqual(JSON.parse(stdout.trim().split('\n').at(-1)).data, [1]);
});

test('small plain data does not load the inspector', async (t) => {
  const { run } = await openRunner(t);
  const heap = async (code) => (await run(code)).stats.memoryBytes;
  const [none, small, full] = [
    await heap('1'),
    await heap('console.log({ a: [1] })'),
    await heap('console.log(new Map())'),
  ];
  assert.ok(small - none < (full - none) / 4, `${none}, ${small}, ${full}`);
});

test('arguments that JSON cannot hold, or that are too large, never fail a run', async (t) => {
  const code = `const loop = {}; loop.self = loop;
    console.log(loop, Promise.resolve(), { toJSON() { throw 1 } }, 2n ** 70n);
    console.log({ a: { b: { c: { d: "x".repeat(1e5) } } } });
    console.log("%c", "\\0".repeat(1e5));
    console.log("\\0".repeat(1e5));
    return 1`;
  const stdin = `${JSON.stringify({ type: 'execute', code, tools: [] })}\n`;
  const { stdout } = await new Scratch(t).exec(['ipc', '--max-log-chars', '500'], { stdin });
  const [, first, ...rest] = stdout.trim().split('\n').map(JSON.parse);
  assert.match(first.data[0], /Circular/);
  assert.deepEqual(
    rest.map(({ type }) => type),
    ['log', 'log', 'log', 'result'],
  );
});
