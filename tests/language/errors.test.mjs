import assert from 'node:assert/strict';
import test from 'node:test';
import { assertFields, eachRow, openRunner } from './support.mjs';

const functions = {
  'shop.list_orders': async () => [],
  'shop.get_order': async () => {
    throw new Error('no such order');
  },
  'mail.send': async () => 1,
};

async function checkErrors(t, rows) {
  const { error } = await openRunner(t, { functions });
  await eachRow(rows, async (code, name, message, line, column) => {
    const place = line === undefined ? {} : column === undefined ? { line } : { line, column };
    assertFields(await error(code), { name, message, ...place });
  });
}

test('an error names its cause, and its place in the text as given', (t) =>
  checkErrors(t, [
    ['throw new RangeError("too far")', 'RangeError', 'too far', 1, 7],
    ['type A=1;\n\nnull.x', 'TypeError', "Cannot read properties of null (reading 'x')", 3, 6],
    ['const o: { a?: any } = {}; const n: number = o.a.b', 'TypeError', /reading 'b'/, 1, 50],
    [
      'enum E {\n  A,\n}\nclass C {\n  constructor(\n    public a: E,\n  ) {}\n}\nnull.x',
      'TypeError',
      /'x'/,
      9,
      6,
    ],
    ['```js\n"🙂"; null.x\n```', 'TypeError', /'x'/, 2, 12],
    ['import "path"; try {} catch (e) {} null.x', 'TypeError', /'x'/, 1, 41],
    ['export default () => {\n  null.x\n}', 'TypeError', /'x'/, 2, 8],
    ['const o = { a: {} };\no.a.go(1)', 'TypeError', 'o.a.go is not a function', 2, 5],
    ['[1].map(String).sum()', 'TypeError', /map\(\.\.\.\)\.sum is not a function/, 1, 17],
    ['class A {}\nA()', 'TypeError', "Class constructor A cannot be invoked without 'new'"],
    ['const n = 1; new n()', 'TypeError', 'n is not a constructor', 1, 14],
    ['[1].map(3)', 'TypeError', /argument of .*map is not a function/, 1],
    ['const r = {};\nfor (const x of r.items) {}', 'TypeError', 'r.items is not iterable', 2],
    ['const r = {};\n\nconst all = [...r]', 'TypeError', 'r is not iterable', 3],
    ['const r = {};\nconst { a } = r.data', 'TypeError', /destructure 'r.data'/, 2],
    ['let u;\n\nconst { a } = u', 'TypeError', /destructure 'u'/, 3],
    ['String(1);\nfor (const [k] of [1]) {}', 'TypeError', /not iterable/, 2, 12],
    ['[null].map(\n({ a }) => a)', 'TypeError', /destructure/, 2, 2],
    ['const c = 1;\nc = 2', 'TypeError', /Assignment to constant variable/, 2],
    ['ls -la /srv', 'ReferenceError', /shell command.*JavaScript/, 1],
    ['find(1)', 'ReferenceError', /^find is not defined. Tools/, 1],
    ['const o = null;\no.a =\n  String(1)', 'TypeError', /Cannot set properties of null/, 2, 5],
    ['const o = null;\no[\n  String(1)]', 'TypeError', /reading '1'/, 2, 2],
    ['1 +\n  nope', 'ReferenceError', 'nope is not defined', 2, 3],
    ['\nJSON.parse("<html>")', 'SyntaxError', /Unexpected token '<'.*not valid JSON/, 2, 6],
    ['const f = () => f() + 1; f()', 'RangeError', 'Maximum call stack size exceeded', 1],
    ['throw new TypeError("not a function")', 'TypeError', 'not a function', 1, 7],
    ['class E extends Error {\n  name = "E"\n}\nthrow new E("m")', 'E', 'm', 4, 7],
    ['throw Object.freeze(new Error("cold"))', 'Error', 'cold', 1],
    ['setTimeout(() => {\n  null.x\n}); await new Promise(() => {})', 'TypeError', /'x'/, 2],
    ['\nawait shop.get_order()', 'Error', 'no such order', 2, 12],
    ['\nimport x from "left-pad"; x', 'Error', /Cannot find module 'left-pad'.*node:path/, 2],
    ['\nimport { nope } from "path"', 'SyntaxError', /export named 'nope'.*join/, 2],
    ['\nrequire("child_process")', 'Error', /Cannot find module/, 2],
    ['function (a: number) {\nlet b = ;\n}', 'SyntaxError', /';'/, 2],
    ['namespace N { export const a: number = 1; null.x }', 'TypeError', /'x'/, 1, 48],
    ['{ using a: null = null; null.x }', 'TypeError', /'x'/, 1, 30],
    ['\nusing a = {}', 'TypeError', /not disposable/, 2],
    ['exports.run = 1', 'ReferenceError', /export default/, 1],
    ['`${Object.create(null)}`', 'TypeError', 'Cannot convert object to primitive value', 1],
    ['decodeURIComponent("%")', 'URIError', 'URI malformed', 1],
    ['decodeURIComponent("%ff")', 'URIError', 'URI malformed', 1],
    ['"a".replaceAll(/a/, "")', 'TypeError', /replaceAll called with a non-global/, 1],
    ['new RegExp("(")', 'SyntaxError', /^Invalid regular expression: /, 1],
    ['new (class extends Map { constructor() { this.a = 1 } })', 'ReferenceError', /call super/, 1],
    ['process.on("SIGINT", () => {}).on("exit", () => {})', 'TypeError', /exit event is not/, 1],
    ['process.exit(3)', 'Error', /process.exit\(3\)/, 1],
  ]));

test('a syntax error is placed rightly in both languages', (t) =>
  checkErrors(t, [
    ['let a = 1;\nlet b = ;', 'SyntaxError', "Unexpected token ';'", 2, 9],
    ['let a: number = 1;\nlet b: string = ;', 'SyntaxError', "Unexpected token ';'", 2, 17],
    ['let a: number = 1;\nlet b: = 2', 'SyntaxError', /Unexpected token '='/, 2, 8],
    ['let a: number; let a: string', 'SyntaxError', /'a' has already been declared/, 1, 20],
    ['async () => {\n  f(1;\n}', 'SyntaxError', /Unexpected token ';'/, 2, 6],
    ['const f = async (a: number) => {\n  g(a);\n  g(a b);\n}', 'SyntaxError', /'b'/, 3, 7],
    ['if (1) {\n  f()\n', 'SyntaxError', /Unexpected end of input/, 3],
    ['f()\n}', 'SyntaxError', /Unexpected token '}'/, 2, 1],
    ['\nconst s = "open', 'SyntaxError', /Unterminated string/, 2, 11],
    ['import { a } form "path"\nreturn a\n', 'SyntaxError', /'form'/, 1, 14],
    ['function f() {\n  await g()\n}\nf()', 'SyntaxError', /await.*async/, 2],
    ['export default 1\nreturn 2', 'SyntaxError', /return/, 2],
    ['using r = null;\nlet b = ;', 'SyntaxError', "Unexpected token ';'", 2, 9],
    ['namespace N {\n  let a: 1, a: 2\n}', 'SyntaxError', /already been declared/, 2, 13],
    ['class A {\n  @logged f(a: number) {}\n}', 'SyntaxError', /Decorators are not/, 2, 3],
    ['const x = 1;\nreturn `${x)}`', 'SyntaxError', /Unexpected token '\)'/, 2, 12],
    ['const a = 1;\nconst C = class { m() { let x = ; } };', 'SyntaxError', /';'/, 2, 33],
    ['let a: 1 = 1;\nconst C = class { m() { let x = ; } };', 'SyntaxError', /Unexpected/],
    ['', 'SyntaxError', /program is empty/, 1],
    ['```js\n// first, list the orders\n```', 'SyntaxError', /program is empty/, 1],
    ['git log --oneline', 'SyntaxError', /shell command.*JavaScript/, 1],
    ['#!/bin/sh\ncat "a.txt" | wc -l', 'SyntaxError', /shell command/, 2],
    ['@sealed\nclass A {}', 'SyntaxError', /Decorators are not/, 1, 1],
  ]));

test('what is thrown need not be an error', (t) =>
  checkErrors(t, [
    ['throw "plain"', 'Error', 'plain'],
    ['throw null', 'Error', 'null'],
    ['throw { code: 7 }', 'Error', '{ code: 7 }'],
    ['throw { name: "Late", message: "by an hour" }', 'Late', 'by an hour'],
    [
      'throw new Proxy({}, { get() { throw 1 }, getPrototypeOf() { throw 1 } })',
      'Error',
      /cannot be turned into text/,
    ],
    ['throw new Error("\\0".repeat(3e6))', 'Error', /more characters\)$/, 1],
    [
      'String.prototype.split = Array.prototype.map = null; throw new RangeError("still")',
      'RangeError',
      'still',
    ],
  ]));

test('an unknown function gets the nearest real names', (t) =>
  checkErrors(t, [
    [
      'await sdk.shop.listOrders()',
      'UnknownFunction',
      /Did you mean sdk.shop.list_orders\?/,
      1,
      16,
    ],
    ['shop["fetch_order"]()', 'UnknownFunction', /shop.get_order/, 1],
    ['shop.zzz()', 'UnknownFunction', /shop has: .*list_orders/, 1],
    ['sdk.shops.list_orders()', 'UnknownFunction', /Did you mean sdk.shop\?/, 1],
    ['sdk.zzz.f()', 'UnknownFunction', /namespaces are: .*mail/, 1],
    ['sdk.list_orders()', 'UnknownFunction', /sdk.shop.list_orders/, 1],
    ['await listOrders()', 'UnknownFunction', /sdk.shop.list_orders/, 1],
    ['shops.list_orders()', 'ReferenceError', /Did you mean sdk.shop\?/, 1],
    ['const shop = await shop.list_orders()', 'ReferenceError', /call sdk.shop instead/, 1],
  ]));

test('an unknown name is undefined until it is called', async (t) => {
  const { value } = await openRunner(t, { functions });
  const probes = `const { nope } = shop;
    [typeof shop.nope, 'nope' in shop, shop.nope?.() ?? 0, sdk.nope?.f() ?? 0, String(shop.nope), typeof nope, typeof (await shop), Object.keys(mail)]`;
  assert.deepEqual(await value(probes), [
    'undefined',
    false,
    0,
    0,
    'undefined',
    'undefined',
    'object',
    ['send'],
  ]);
  assert.equal(
    await value('try { await shop.nope() } catch (e) { return e.name }'),
    'UnknownFunction',
  );
});

test("a stack has the program's frames alone, and its causes", async (t) => {
  const { error } = await openRunner(t);
  const code = `function inner() { null.x }
try { [1].forEach(inner) } catch (cause) {
  throw new Error("outer", { cause })
}`;
  assert.deepEqual((await error(code)).stack.split('\n'), [
    'Error: outer',
    '    at program:3:9',
    "Caused by: TypeError: Cannot read properties of null (reading 'x')",
    '    at inner (program:1:25)',
    '    at program:2:11',
  ]);
  assert.match((await error('const e = new Error("loop"); e.cause = e; throw e')).stack, /loop/);
});

test('a caught error is worded and traced in the same way', async (t) => {
  const { value } = await openRunner(t);
  assert.equal(
    await value('try { input.go() } catch (e) { return e.stack }', { input: {} }),
    'TypeError: input.go is not a function\n    at program:1:13',
  );
  const overflow =
    'const f = () => f() + 1; try { f() } catch (e) { return [e.name, e instanceof RangeError] }';
  assert.deepEqual(await value(overflow), ['RangeError', true]);
  const source = await value('String(() => { try { null.x } catch (e) { return "elsewhere" } })');
  assert.equal(eval(source)(), 'elsewhere');
});

test('an error that was never thrown has the same kind of stack, as its own property', async (t) => {
  const { value } = await openRunner(t);
  const code = `const error = new RangeError('far'), plain = { name: 'Note', message: 'here' };
Error.captureStackTrace(plain);
[error.stack, plain.stack, Object.getOwnPropertyNames(new Error()), Object.keys(error)]`;
  assert.deepEqual(await value(code), [
    'RangeError: far\n    at program:1:15',
    'Note: here\n    at program:2:7',
    ['stack'],
    [],
  ]);
});

test('caught errors are not kept', async (t) => {
  const { value } = await openRunner(t, { caps: { memoryMb: 16 } });
  const code = 'let n = 0; while (n < 20000) try { JSON.parse("x") } catch (e) { n++ }\nn';
  assert.equal(await value(code), 20000);
});
