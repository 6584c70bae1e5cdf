// `describe`: the program's text without a promise, and the generator that must match it elsewhere.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';
import { z } from 'zod';
import { Scratch, childrenOf, root } from '../support/hutch.mjs';
import { importSource, openSandbox } from './support.mjs';

const { declareFunctions, defineFunctions } = await importSource(`
  export * from './sdk/src/core/declarations/index.ts';
  export * from './sdk/src/core/functions.ts';`);

const call = () => {};
const string = { type: 'string' };
const number = { type: 'number' };
const object = (properties, rest) => ({ type: 'object', properties, ...rest });
const nested = (depth) => (depth ? object({ next: nested(depth - 1) }) : string);
const ref = (name) => ({ $ref: `#/$defs/${name}` });
const Tree = z.object({
  name: z.string().describe('What it is called.'),
  size: z.int().min(0).default(1),
  get children() {
    return z.array(Tree).optional();
  },
});

const SCHEMAS = [
  ...[true, false, {}, string, { type: 'integer' }, { type: ['string', 'null'] }, { type: 'odd' }],
  ...[{ const: 'a"\n' }, { const: null }, { enum: [] }, { enum: [1, 'é', null, { a: [1] }] }],
  { const: Array(200).fill(1) },
  ...[{ not: {} }, { not: true }, { not: string }, { anyOf: [{ not: {} }, { enum: ['a', 'b'] }] }],
  object({
    a: { ...string, minLength: 1, maxLength: 9, pattern: `^${'a*/'.repeat(40)}`, default: 'a' },
    b: { ...string, format: 'uuid', pattern: 'a'.repeat(99) },
    c: { ...number, exclusiveMinimum: 0, exclusiveMaximum: 1, multipleOf: 0.5 },
    d: { items: { ...string, description: 'An\nitem */' }, minItems: 1, uniqueItems: true },
    e: { additionalProperties: { ...number, minimum: 0 }, minProperties: 1, maxProperties: 2 },
    f: {
      oneOf: [{ const: 1, title: 'One' }, { ...string, description: 'Any', title: 'T' }, false],
    },
  }),
  object({
    a: { items: ref('In'), $defs: { In: object({ next: ref('Leaf') }), Leaf: string } },
    b: { ...ref('In'), $defs: { In: number } },
  }),
  { ...number, nullable: true },
  ...[
    { type: 'array' },
    { items: { enum: ['a', 'b'] } },
    { type: ['object', 'array'], items: string },
  ],
  { type: 'array', prefixItems: [string, { type: ['number', 'null'] }], minItems: 1, items: true },
  { type: 'array', items: [string], additionalItems: number, maxItems: 1 },
  {
    type: 'array',
    prefixItems: [{ ...string, title: 'path' }, { title: 'mode' }],
    minItems: 1,
    items: false,
  },
  ...[
    { type: 'object' },
    object({}, { additionalProperties: false }),
    { additionalProperties: number },
  ],
  ...[
    { patternProperties: { '^a': string } },
    { patternProperties: { '^a': string, '^b': number } },
  ],
  object(
    { id: string, 'a-b': number, 数: true, no: false },
    { required: ['id'], additionalProperties: true },
  ),
  object({
    a: { ...string, description: ' One */ two\u202e\n\n three ', format: 'uri', deprecated: true },
    b: { ...number, minimum: 0, maximum: 2 ** 53, default: 1.5 },
    c: { description: 'wörd '.repeat(900), default: 'x'.repeat(80) },
  }),
  object(
    { id: string, url: string },
    { anyOf: [{ required: ['id'] }, { required: ['url', 'url'] }] },
  ),
  { type: 'object', required: ['id'] },
  { allOf: [object({ a: string }), { oneOf: [string, number] }], anyOf: [string, string] },
  { ...string, anyOf: [number, true] },
  nested(30),
  { ...ref('node'), $defs: { node: object({ next: ref('node') }, { description: 'A node.' }) } },
  { items: ref('node'), $defs: { node: string } },
  { ...ref('a'), $defs: { a: { anyOf: [ref('b'), string] }, b: { allOf: [ref('a'), number] } } },
  object(
    { a: ref('a~1b%20c'), b: ref('Record'), c: ref('class') },
    { $defs: { 'a/b c': string, Record: {}, class: {} } },
  ),
  object({ lost: ref('nowhere'), far: { $ref: 'other.json' } }),
  Tree,
  z.discriminatedUnion('kind', [
    z.object({ kind: z.literal('a') }),
    z.object({ kind: z.literal('b') }),
  ]),
  z.tuple([z.bigint(), z.set(z.int()), z.map(z.int(), z.int()), z.instanceof(Uint8Array)]),
  { instanceof: 'Date; declare const planted: 1' },
  z.tuple([z.string(), z.record(z.string(), z.date())]),
];

const NAMES = [
  ...[
    'a.b.c',
    'a.x',
    'a',
    'a.b',
    'lone',
    'new',
    'delete.new',
    'my-shop.get-one',
    'my-shop.get_one',
  ],
  ...['my-shop.get one', 'fetch.2fa', '注文.一覧', 'a.!'],
];

test('the generator writes what the program writes', async (t) => {
  const sandbox = await openSandbox(t);
  const base = sandbox.describe();
  const check = (map) =>
    assert.equal(declareFunctions(defineFunctions(map), base), sandbox.describe(map));
  const entries = SCHEMAS.flatMap((schema, n) => [
    [`one.f${n}`, { call, input: schema, output: schema }],
    [`many.f${n}`, { call, input: schema, positional: true }],
  ]);
  for (const entry of entries) check(Object.fromEntries([entry]));
  check(Object.fromEntries(entries));
  check(Object.fromEntries(NAMES.map((name) => [name, call])));
  check({
    a: { call, approval: true },
    b: { call, approval: true, description: 'Ends */ it.\nAll.' },
  });
});

test('the generator and the program reserve the same names', async (t) => {
  const sandbox = await openSandbox(t);
  const lists = ['src/catalog/names.c', 'sdk/src/core/declarations/names.ts'];
  const text = lists.map((file) => fs.readFileSync(`${root}/${file}`, 'utf8')).join();
  const words = [...new Set(text.match(/\b[A-Za-z]\w*/g))];
  const usable = words.filter((word) => !['constructor', 'prototype', 'hutch'].includes(word));
  const base = sandbox.describe();
  for (let at = 0; at < usable.length; at += 100) {
    const map = Object.fromEntries(usable.slice(at, at + 100).map((word) => [`${word}.f`, call]));
    assert.equal(declareFunctions(defineFunctions(map), base), sandbox.describe(map));
  }
});

test('the generator writes what the program writes, for random mixtures of schemas', async (t) => {
  const sandbox = await openSandbox(t);
  let seed = 1;
  const below = (count) => (seed = (seed * 48271) % 2147483647) % count;
  const leaves = SCHEMAS.filter(
    (each) => !each['~standard'] && !/\$ref|wörd|"next"/.test(JSON.stringify(each)),
  );
  const some = (depth) => Array.from({ length: below(4) }, () => mixture(depth - 1));
  const KEYWORDS = [
    (depth) => ({ [['anyOf', 'oneOf', 'allOf'][below(3)]]: some(depth) }),
    (depth) => ({ properties: Object.fromEntries(some(depth).map((each, n) => [`k${n}`, each])) }),
    (depth) => ({ prefixItems: some(depth), minItems: below(3) }),
    (depth) => ({ [['items', 'additionalProperties'][below(2)]]: mixture(depth - 1) }),
    () =>
      [{ required: ['k0'] }, { nullable: true }, { type: 'object' }, { type: 'array' }][below(4)],
  ];
  function mixture(depth) {
    if (depth === 0) return leaves[below(leaves.length)];
    return Object.assign({}, ...[1, 2].map(() => KEYWORDS[below(KEYWORDS.length)](depth)));
  }
  const base = sandbox.describe();
  for (let n = 0; n < 300; n++) {
    const input = mixture(1 + (n % 3));
    const map = { f: { call, input, output: input, positional: n % 4 === 0 } };
    assert.equal(declareFunctions(defineFunctions(map), base), sandbox.describe(map));
  }
});

test('the generator adds to declarations that have functions already', async (t) => {
  const sandbox = await openSandbox(t);
  const [first, second] = [{ 'a.get': { call, input: object({ id: string }) } }, { 'b.put': call }];
  assert.equal(
    declareFunctions(defineFunctions(second), sandbox.describe(first)),
    sandbox.describe({ ...first, ...second }),
  );
});

test('describe needs no turn of the loop: in a call, with much to send, or after a crash', async (t) => {
  const sandbox = await openSandbox(t, { approval: { deny: ['secret.*'] } });
  const functions = { 'secret.get': call, types: () => sandbox.describe(functions) };
  const { value } = await sandbox.run({ code: 'return await types()', functions });
  assert.match(value, /types\(input/);

  const wordy = { call, description: 'word '.repeat(1000) };
  const many = Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`a.f${n}`, wordy]));
  assert.match(sandbox.describe(many), /f299\(/);
  assert.throws(() => sandbox.describe({ 'a-b.x': call, 'a_b.y': call }), {
    name: 'InvalidFunction',
  });

  const isRpc = (pid) => fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('\0rpc\0');
  process.kill(childrenOf(process.pid).find(isRpc), 'SIGKILL');
  assert.equal(sandbox.describe(functions), value);
  assert.doesNotMatch(value, /get\(/);
});

test('--describe-fd must name an open descriptor', async (t) => {
  const { status, stderr } = await new Scratch(t).exec(['rpc', '--describe-fd', '99']);
  assert.deepEqual([status, /99 is not open/.test(stderr)], [2, true]);
});
