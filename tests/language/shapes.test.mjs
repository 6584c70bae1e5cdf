import assert from 'node:assert/strict';
import test from 'node:test';
import { Scratch } from '../support/hutch.mjs';
import { assertFields, eachRow, openRunner } from './support.mjs';

const FENCE = '```';
const input = { n: 6 };

/** Each is run with that input. */
const SHAPES = [
  ['return 42 // done', 42],
  ['const n=6; n*7', 42],
  ['return (1>2 ? 0 : 42)', 42],
  ['const crm={import:n=>n+1}; return crm.import(1)', 2],
  ['if (input.n > 9) return 1\ninput.n * 7', 42],
  ['if (input.n < 9) return 1\ninput.n * 7', 1],
  ['if (input.n > 9) return\n[4, 2].join("")', '42'],
  ['String(1); let a = 1', null],
  ['if (true) 5', null],
  ['if (false) 1\nelse 2', null],
  ['for (const x of [1])\n  x', null],
  ['try { 1 } catch { 2 } finally { 3 }', null],
  ['let i = 0; do i++; while (i < 3) i', 3],
  ['out: for (;;) break out\n7', 7],
  ['switch (1) { case 1: } 8', 8],
  ['class A { n = 1 }\n[new A().n]', [1]],
  ['const A = class\n{ n = 2 }\nnew A().n', 2],
  ['const f = function ()\n{ return 3 }\nf()', 3],
  ['const f = () => {}\n[1, 2].length', 2],
  ['let a = 1\na++\na', 2],
  ['let a = 1\n++a', 2],
  ['const a = 1 +\n2', null],
  ['const a = "k"\nin {}', null],
  ['[1, 2]\n  .map((x) => x * 2)\n  .join()', '2,4'],
  ['const o = { return: 1, class: 2 }\no.return\no.class', 2],
  ['const a = 8, g = 2; a / 2 / g', 2],
  ['const s = "a;b" /* ) */; `${`}`}${{ a: 1 }.a};`', '}1;'],
  ['let hit; if (input) /[/}]"/.test(hit = "x"); hit', 'x'],
  ['const 数 = "🙂é"; 数.length', 3],
  ['const a\u00a0= 1\u2028a + 1', 2],
  ['Promise.resolve(42);;', 42],
  ['const total = 1, count = 2;\n{ total, count }', { total: 1, count: 2 }],
  ['{ let a = 1; a }', null],

  ['async () => 42;', 42],
  ['({ n }) => n * 7', 42],
  ['async x => { return x.n }', 6],
  ['(async function (given) { return given.n })', 6],
  ['async function go({ n }) { return n ? n + await go({ n: n - 1 }) : 0 }', 21],
  ['(async () => 42)()', 42],
  ['const twice = (n) => n * 2;\nasync ({ n }) => twice(n)', 12],
  ['function twice(n) { return n * 2 }\nasync function main() { return twice(4) }\nmain()', 8],
  ['const k = 7;\nasync function main({ n }) { return n * k }', 42],
  ['const domain = { main: "main" }; // main\nfunction main() { return domain.main }', 'main'],
  ['const main = async ({ n }) => { return n * 7 }', 42],
  ['let main = given => twice(given.n); // main\nconst twice = (n) => n * 2 // done', 12],
  ['const main = async function () { try { throw 1 } catch (e) { return e } };', 1],
  ['async function main({ n }) { return twice(n) }\nfunction twice(n) { return n * 2 }', 12],
  ['export async function main() { return k }\nconst k = 7\nclass Unused {}', 7],
  ['import path from "path"\nexport const main = () => path.sep', '/'],
  ['const main = () => 1; if (input) return 2', 2],
  ['const main = () => { throw 1 }; return', null],
  ['const main = () => 1; const value = main()', null],
  ['const fail = () => { throw 1 }; const main = fail', null],
  ['const main = (6 * 7)', null],
  ['function outer() { function main() { throw 1 } }\nlet a', null],
  ['const all = { main };\nfunction main() { throw 1 }', null],
  ['let calls = 0; main(); async function main() { if (++calls > 1) throw 1 }', null],
  ['return helper(); async function helper() { return 1 }', 1],
  ['globalThis.f = () => { throw 1 }', null],

  ['export default async () => 6*7', 42],
  ['export const k = 7;\nexport default function ({ n }) { return n * k }', 42],
  ['export default { a: await Promise.resolve(1) }', { a: 1 }],
  ['const main = ({ n }) => n; export { main as default }', 6],
  ['export async function run({ n }) { return n }', 6],
  ['const a = 1; export {}; return a', 1],
  ['export const a = 1\nexport { a as b }\na + 1', 2],
  ['import path from "node:path"\nreturn path.sep', '/'],
  ['const a = "x"\nimport {\n  join\n}\nfrom "path"\njoin(a, "y")', 'x/y'],
  ['import * as path from "path"; async () => path.sep', '/'],
  ['(await import("node:path")).sep', '/'],
  ['import("node:path").then((path) => path.sep)', '/'],
  ['require("node:path") === (await import("path")).default', true],

  ['module.exports = async ({ n }) => n * 7', 42],
  ['module.exports = go;\nfunction go({ n }) { return n }', 6],
  ['module.exports = { a: 1 }; let b', { a: 1 }],
  ['module.exports = () => 1; return 2', 2],
  ['if (require.main === module) return "main"', 'main'],
  ['const go = () => { throw 1 }; if (require.main === module) 1; module.exports = go', null],

  ['const input = 1, sdk = 2, console = 3; return input + sdk + console', 6],
  ['undeclared = 4; undeclared', 4],
  ['"use strict"; try { undeclared = 4 } catch { return "strict" }', 'strict'],
  [`return "${FENCE}js" + \`\n~~~\n\``, `${FENCE}js\n~~~\n`],
];

const WRAPPED = [
  ['~~~ts\r\nreturn 5\r\n~~~', 5],
  [`${FENCE}ts\r\nreturn 5\r\n${FENCE}\r\n`, 5],
  [`\n// the plan\n${FENCE}javascript\n5\n${FENCE}\n/* done */`, 5],
  [`${FENCE}\nreturn "${FENCE}"\n${FENCE}`, FENCE],
  [`${FENCE}js\nreturn \`a\`\n`, 'a'],
  [`${FENCE}js return 5${FENCE}`, 5],
  [`\`${FENCE}js title=a.js\n5\n\`${FENCE}`, 5],
  ['~~~5', -6],
  ['#!/usr/bin/env node\nreturn 5', 5],
  ['\uFEFF#!/usr/bin/env node\nexport default 5', 5],
  ['function (given) { return given.n }', 6],
];

const TYPESCRIPT = [
  ['interface P{x:number}; const p={x:3} as P; return p.x', 3],
  ['new Set<string>(["a", "a"]).size', 1],
  ['const id = (x) => x; id<number>(5)', 5],
  ['const id = (x) => x; [id<Array<string>>("a"), id<1 | 2>(2)]', ['a', 2]],
  ['const tag = (s) => s[0]; `${tag<string>`t`}`', 't'],
  ['const a = 1, b = 2, c = 0; a < b && b > (c)', true],
  [
    'enum Level { Low, High = 5, Top }\nconst enum K { A = "a" }\n[Level.Top, Level[0], K.A]',
    [6, 'Low', 'a'],
  ],
  [
    'class P { z: number = 1; constructor(public x: number, private readonly y = 2) {} }\nnew P(7)',
    { z: 1, x: 7, y: 2 },
  ],
  [
    'abstract class A<T> { abstract f(): T }\nclass B extends A<number> { override f() { return 1 } }\nnew B().f()',
    1,
  ],
  ['const o = { a: 1 } satisfies object; o!.a', 1],
  ['import type { X } from "nowhere";\nimport { type Y, sep } from "path";\nreturn sep as X', '/'],
  ['type In = { n: number };\nasync ({ n }: In): Promise<number> => n', 6],
  [
    'function f(a: string): string;\nfunction f(a: any) { return a }\ndeclare const z: 1;\nf("o")\ntype T = 1',
    'o',
  ],
  ['export interface I {}\nexport default async function <T>(x: T) { return x }', input],
  ['async function <T>({ n }: { n: T }): Promise<T> { return n };', 6],
  ['type Main = (given: { n: number }) => number;\nconst main: Main = ({ n }): number => n', 6],
  ['try { throw 1 } catch (e: unknown) { return e }', 1],
  [
    'namespace N { export const k = 2; const h = N.k >> 1; export function f(n: number) { return n * k + h } }\nN.f(3)',
    7,
  ],
  [
    'namespace A.B { export enum E { X } export class C {} export const { x, y: [z = 2] } = { x: 1, y: [] } }\n[Object.keys(A.B), A.B.E.X, A.B.z]',
    [['E', 'C', 'x', 'z'], 0, 2],
  ],
  ['namespace N { export let n = 0; export const next = () => ++n }\nN.n = 4; N.next(); N.n', 5],
  [
    'export namespace N { export namespace M { export const a = 1 } namespace P { let b } }\nnamespace N { export const c = 3 }\nN',
    { M: { a: 1 }, c: 3 },
  ],
  [
    'class K {}\nnamespace K { export const a = 1 }\nnamespace T { export type X = 1 }\ndeclare namespace D { const d: 1 }\nconst T: T.X = 1;\n[K.a, T, typeof D]',
    [1, 1, 'undefined'],
  ],
  ['const s: string = `namespace N {}`; // namespace M {\ns', 'namespace N {}'],
];

const OPEN = `const log = [];
  const open = (name, key = Symbol.dispose) => ({ [key]: () => log.push(name) });
  const later = (name) => ({ [Symbol.asyncDispose]: async () => log.push(await name) });
  const failing = (name) => ({ [Symbol.dispose]() { throw name } });`;

/** Each follows `OPEN`, and the value of the run is `log`. */
const USING = [
  ['namespace N { export const a = open("a") }\nusing a = N.a;', ['a']],
  [
    '{ using a = open("a"), b = (0, open("b")), c = null; log.push(1) } log.push(2)',
    [1, 'b', 'a', 2],
  ],
  [
    '(function () { "use strict"; using a = open("a"); return log.push(typeof this) })()',
    ['undefined', 'a'],
  ],
  ['{ await using a = later("a"); await using b = open("b") } log.push(1)', ['b', 'a', 1]],
  ['for (using a of [open("a"), open("b")]) log.push(1);', [1, 'a', 1, 'b']],
  ['using a: Disposable = open("a"); await using b = later("b"); log.push(1)', [1, 'b', 'a']],
  ['try { using a = open("a"); throw 1 } catch (e) { log.push(e) }', ['a', 1]],
  [
    'try { using a = failing("a"); throw 1 } catch (e) { log.push(e.name, e.error, e.suppressed) }',
    ['SuppressedError', 'a', 1],
  ],
  [
    '{ using s = new DisposableStack(); s.use(open("a")); s.adopt(1, (n) => log.push(n)); s.defer(() => log.push(2)) }',
    [2, 1, 'a'],
  ],
  [
    'const s = new AsyncDisposableStack(); s.use(later("a")); const m = s.move(); log.push(s.disposed); await m.disposeAsync(); await m.disposeAsync()',
    [true, 'a'],
  ],
];

test('what `using` declares is released at the end of its block', async (t) => {
  const { value, run } = await openRunner(t);
  await eachRow(USING, async (code, expected) =>
    assert.deepEqual(await value(`${OPEN}\n${code}\nlog`), expected),
  );
  const { error, logs } = await run(
    'using a = { [Symbol.dispose]: () => console.log("released") }; throw new Error("late")',
  );
  assert.deepEqual([error.message, logs[0].text], ['late', 'released']);
});

test('every shape gives its value', async (t) => {
  const { value } = await openRunner(t, { input });
  await eachRow([...SHAPES, ...WRAPPED, ...TYPESCRIPT], async (code, expected) =>
    assert.deepEqual(await value(code), expected),
  );
});

test('the full parser finds the same shapes as the outline', async (t) => {
  const { value } = await openRunner(t, { input });
  // The outline gives up at a wide space.
  await eachRow(SHAPES, async (code, expected) =>
    assert.deepEqual(await value(`\u3000${code}`), expected),
  );
});

test('JavaScript stays on the plain worker, whose heap is the smaller', async (t) => {
  const { run } = await openRunner(t, { input });
  const heap = async (code) => (await run(code)).stats.memoryBytes;
  const typed = await heap('1 as number');
  const plain = [
    'return 1',
    'let i = 0; while (i < 2 && 3 > (i)) i++; i',
    'async () => 1',
    'export default 1',
    `${FENCE}js\n1\n${FENCE}`,
  ];
  for (const code of plain) assert.ok((await heap(code)) < typed / 2, code);
});

test('code runs once, and not at all if any of it is malformed', async (t) => {
  const { run } = await openRunner(t);
  for (const code of [
    'console.log(1)',
    'console.log(1 as number)',
    'console.log(1); JSON.parse("{")',
    'console.log(1); eval("(")',
  ]) {
    assert.equal((await run(code)).logs.length, 1, code);
  }
  const malformed = [
    '}); console.log(1); (function(){',
    '}, console.log(1), function(){',
    'import "path"; } console.log(1); {',
    'console.log(1); /*',
    'const main = () => console.log(1); if (input)',
    'console.log(1); let a; let a',
    'import { nope } from "node:path"; console.log(1)',
    'import { nope } from "node:path"; console.log(1); export default 1',
  ];
  await eachRow(
    malformed.map((code) => [code]),
    async (code) => {
      const { error, logs } = await run(code);
      assert.deepEqual([error?.name, logs], ['SyntaxError', []]);
    },
  );
});

test('deep nesting is an error or a value, never a crash', async (t) => {
  const { run, value } = await openRunner(t);
  assert.equal(await value(`${'('.repeat(250)}1${')'.repeat(250)}`), 1);
  for (const piece of ['[', 'if (1) ', '`${']) {
    assert.equal((await run(piece.repeat(50_000))).status, 'error', piece);
  }
});

test('modules from files: TypeScript, CommonJS, and each evaluated once', async (t) => {
  const scratch = new Scratch(t);
  const files = {
    'typed.ts': 'export const twice = (n: number): number => n * 2',
    'once.js': 'globalThis.loads = (globalThis.loads ?? 0) + 1; export const a = 1',
    'lib/common.js': 'exports.b = require("./data.json").b',
    'lib/place.cjs': 'module.exports = [__dirname, __filename]',
    'lib/nested.js': 'export { a } from "../once.js"',
    'lib/data.json': '{"b": 2}',
    'waits.js': 'await 0; export default 1',
    'throws.js': 'export const a = 1;\nthrow new Error("at load")',
    'broken.js': 'export const a = ;',
  };
  for (const [name, text] of Object.entries(files)) scratch.write(`work/${name}`, text);
  const modules = { lib: { path: scratch.write('lib.ts', 'export default (n: number) => n + 1') } };
  const { value, error } = await openRunner(
    t,
    {},
    { workspace: { root: scratch.path('work') }, modules },
  );
  await eachRow(
    [
      ['import { twice } from "./typed.ts"; import next from "lib"; twice(next(1))', 4],
      [
        'import "./once.js"; [require("./once.js").a, require("./lib/nested.js").a, loads]',
        [1, 1, 1],
      ],
      [
        '[__dirname, ...require("./lib/place.cjs")]',
        ['/workspace', '/workspace/lib', '/workspace/lib/place.cjs'],
      ],
      ['require("./lib/common.js")', { b: 2 }],
      ['try { await import("./throws.js") } catch (e) { return e.message }', 'at load'],
      ['try { require("./throws.js") } catch (e) { return e.message }', 'at load'],
    ],
    async (code, expected) => assert.deepEqual(await value(code), expected),
  );
  assertFields(await error('require("./waits.js")'), { message: /top-level await/, line: 1 });
  assertFields(await error('import "./throws.js"'), { message: 'at load', stack: /throws.js:2/ });
  assertFields(await error('import "./broken.js"'), { name: 'SyntaxError', stack: /broken.js:1/ });
});
