import assert from 'node:assert/strict';
import test from 'node:test';
import { Scratch } from '../support/hutch.mjs';
import { openRunner } from './support.mjs';

async function checkValues(t, rows) {
  const { value } = await openRunner(t, { functions: { 's.echo': async (given) => given } });
  for (const [name, code, expected] of rows)
    await t.test(name, async () => assert.deepEqual(await value(code), expected));
}

test('values leave as JSON', (t) =>
  checkValues(t, [
    [
      'undefined, NaN and functions',
      '({ u: undefined, a: [undefined, NaN, -Infinity], f() {} })',
      { a: [null, null, null] },
    ],
    ['dates', '[new Date(0), new Date(NaN)]', ['1970-01-01T00:00:00.000Z', null]],
    [
      'sets and maps',
      '[new Set([1]), new Map([["a", new Set()]]), new Map([[1, 2]])]',
      [[1], { a: [] }, [[1, 2]]],
    ],
    [
      'BigInts and bytes',
      '[5n, Uint8Array.of(7, 9), Buffer.from("hi"), new ArrayBuffer(1)]',
      [5, 'Bwk=', 'aGk=', 'AA=='],
    ],
    ['an error', 'new RangeError("far")', { name: 'RangeError', message: 'far' }],
    [
      'an error that the engine threw',
      'await (async () => null.x)().catch((e) => e)',
      { name: 'TypeError', message: "Cannot read properties of null (reading 'x')" },
    ],
    ['NUL and half a surrogate pair', '["p\\0q", "🙂".slice(0,1)]', ['p\0q', '\ud83d']],
    [
      'a URL and a boxed string',
      '[new URL("https://a.test"), new String("s")]',
      ['https://a.test/', 's'],
    ],
    [
      'iterators',
      '[new Map([["a", 1]]).keys(), [1, 2].values().map((n) => n * 2)]',
      [['a'], [2, 4]],
    ],
  ]));

test('the globals that models expect are there', (t) =>
  checkValues(t, [
    ['btoa and TextEncoder', '[btoa("ok"), new TextEncoder().encode("ñ").length]', ['b2s=', 2]],
    ['setTimeout without a delay', 'await new Promise(r=>setTimeout(r)); return 1', 1],
    [
      'a time in another zone',
      'new Date(0).toLocaleTimeString("de",{timeZone:"Asia/Tokyo"})',
      '09:00:00',
    ],
    [
      'a namespace can be listed and awaited',
      '[Object.keys(s), typeof await s]',
      [['echo'], 'object'],
    ],
    [
      'Array.fromAsync with a generator and a mapper',
      'await Array.fromAsync((async function* () { yield 1; yield 2 })(), async (n, i) => n + i)',
      [1, 3],
    ],
    [
      'Array.fromAsync with an array-like',
      'await Array.fromAsync({ length: 1, 0: Promise.resolve(4) })',
      [4],
    ],
    [
      'the symbols of disposal',
      '[typeof Symbol.dispose, typeof Symbol.asyncDispose]',
      ['symbol', 'symbol'],
    ],
    [
      'Error.captureStackTrace on a plain object',
      'const o = { name: "N", message: "m" }; function f() { Error.captureStackTrace(o, f) }\nf(); o.stack',
      'N: m\n    at program:2:1',
    ],
    [
      'RegExp.$1 survives console.log',
      '/(a)/.test("a"); console.log({ key: new URL("https://b.test") }); RegExp.$1',
      'a',
    ],
    ['Object.groupBy', 'Object.groupBy([1, 2, 3], (n) => n % 2)', { 0: [2], 1: [1, 3] }],
    ['Set.prototype.intersection', 'new Set([1, 2]).intersection(new Set([2, 3]))', [2]],
    [
      'Promise.withResolvers',
      'const { promise, resolve } = Promise.withResolvers(); resolve(1); promise',
      1,
    ],
    [
      'process.env, nextTick and hrtime',
      '[process.env, await new Promise((r) => process.nextTick(r, 2)), typeof process.hrtime.bigint()]',
      [{}, 2, 'bigint'],
    ],
    ['process.exit skips finally', 'try { process.exit(0) } finally { for (;;); }', null],
    [
      'a timer can be cleared by its number',
      'const t = setTimeout(() => { throw 1 }, 1).unref(); clearTimeout(+t); await new Promise((r) => setTimeout(r, 5)); t.hasRef()',
      false,
    ],
    [
      'refresh does not revive a cleared timer',
      'let n = 0; const t = setTimeout(() => n++, 1); clearTimeout(t); t.refresh(); await new Promise((r) => setTimeout(r, 2)); n',
      0,
    ],
    [
      'refresh restarts a timer from its callback',
      'let n = 0; await new Promise((r) => { const t = setTimeout(() => (++n < 3 ? t.refresh() : r()), 1) }); n',
      3,
    ],
    [
      'a timer is `this` in its callback, and has close',
      'let n = 0; setInterval(function () { n++; clearInterval(this) }, 1); setTimeout(() => n--, 1).close(); await new Promise((r) => setTimeout(r, 20)); n',
      1,
    ],
  ]));

test('--freeze keeps prototypes as they are, and lets own objects override them', async (t) => {
  const code = `"use strict";
    const changes = [
      () => (Object.prototype.p = 1),
      () => (Array.prototype.map = null),
      () => (String.prototype.trim = null),
      () => delete Promise.prototype.then,
      () => Object.defineProperty(Map.prototype, "get", { value: 1 }),
      () => Object.setPrototypeOf(Error.prototype, null),
      () => (Object.getPrototypeOf([].values()).next = null),
      () => (Object.getPrototypeOf(Uint8Array.prototype).p = 1),
      () => (Object.getPrototypeOf(async () => {}).p = 1),
    ];
    const allowed = changes.filter((change) => { try { change(); return true } catch {} });
    class E extends Error { constructor() { super(); this.name = "E"; this.message = "m" } }
    function Old() {}
    Old.prototype = Object.create(Error.prototype);
    Old.prototype.constructor = Old;
    const o = {}, list = [];
    o.toString = () => "own";
    list.keys = 1;
    console.log(new Map([[1, [{ a: new Set() }]]]), new Old().constructor, new RangeError("r"));
    return [allowed.map(String), Object.isFrozen(Array.prototype), String(new E()), \`\${o}\`, Object.keys(list),
      new URL("https://a.test/b").pathname, Buffer.from("a").toString("hex"), (1e3).toLocaleString(),
      await new Blob(["b"]).stream().getReader().read().then(({ value }) => value.length),
      structuredClone([1]), "a-b".replace(/-/g, "+"), require("path").sep] as const`;
  const { value, error, logs } = await new Scratch(t).run(code, { flags: ['--freeze'] });
  assert.equal(error, undefined);
  assert.deepEqual(value, [
    [],
    true,
    'E: m',
    'own',
    ['keys'],
    '/b',
    '61',
    '1,000',
    1,
    [1],
    'a+b',
    '/',
  ]);
  assert.match(
    logs[0].text,
    /^Map\(1\) \{ 1 => \[ \{ a: Set\(0\) \{\} \} \] \} \[Function: Old\] RangeError: r\n/,
  );
});
