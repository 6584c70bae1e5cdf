// `hutch types`: JSON Schema to TypeScript.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Scratch } from '../support/hutch.mjs';
import { mockServer, referenceServer } from '../support/servers.mjs';
import { compile } from './compiler.mjs';

const string = { type: 'string' };
const number = { type: 'number' };
const ref = (name) => ({ $ref: `#/$defs/${name}` });
const object = (properties, more) => ({ type: 'object', properties, ...more });

async function typesOf(scratch, tools) {
  const result = await scratch.exec(['types', '--tools', scratch.write('tools.json', { tools })]);
  assert.equal(result.status, 0, result.stderr);
  return result;
}

/** A schema, the type that it gives, and what else the declarations must then hold. */
const conversions = [
  [true, 'unknown'],
  [false, 'never'],
  [{ type: ['integer', 'number', 'null'] }, 'number | null'],
  [{ ...string, nullable: true }, 'string | null'],
  [{ enum: ['a"b', -1, null, [1], { k: true }] }, '"a\\"b" | -1 | null | [1] | {"k":true}'],
  [{ enum: [] }, 'never'],
  [{ ...string, const: 'x' }, '"x"'],
  [{ type: 'array' }, 'unknown[]'],
  [{ type: 'array', items: { type: ['boolean', 'null'] } }, '(boolean | null)[]'],
  [{ items: [string, number] }, '[string, number]'],
  [
    { prefixItems: [string, number], minItems: 1, items: { enum: [1, 2] } },
    '[string, number?, ...(1 | 2)[]]',
  ],
  [{ type: 'object' }, 'Record<string, unknown>'],
  [{ type: 'object', additionalProperties: false }, 'Record<string, never>'],
  [{ additionalProperties: number }, '{ [key: string]: number }'],
  [{ patternProperties: { '^x': string } }, '{ [key: string]: string }'],
  [object({ a: string, 'b-c': number }, { required: ['a'] }), '{ a: string; "b-c"?: number; }'],
  [
    object({ a: string }, { additionalProperties: number }),
    '{ a?: string; [key: string]: unknown; }',
  ],
  [{ anyOf: [string, {}] }, 'unknown'],
  [{ anyOf: [{ not: {} }, { ...string, enum: ['n', 's'] }] }, '"n" | "s"'],
  [{ not: {} }, 'never'],
  [{ ...string, not: { const: 'x' } }, 'string'],
  [
    object({
      a: { ...ref('In'), $defs: { In: string } },
      b: { ...ref('In'), $defs: { In: number } },
    }),
    '{ a?: sdk.In; b?: sdk.In2; }',
    'type In = string; type In2 = number;',
  ],
  [{ ...string, oneOf: [{ const: 'a' }, { const: 'b' }] }, '"a" | "b"'],
  [{ allOf: [{ anyOf: [string, number] }, string] }, '(string | number) & string'],
  [
    object({ a: string }, { anyOf: [{ required: ['a'] }, { required: ['b'] }] }),
    '{ a?: string; } & ({ a: unknown; } | { b: unknown; })',
  ],
  [{ ...ref('L'), $defs: { L: { type: 'array', items: ref('L') } } }, 'sdk.L', 'type L = L[];'],
  [{ ...ref('L'), $defs: { L: string } }, 'sdk.L2', 'type L2 = string;'],
  [object({ next: { $ref: '#' } }), '{ next?: sdk.Root; }', 'type Root = { next?: Root; };'],
  [{ ...ref('a~1b%20c'), $defs: { 'a/b c': number } }, 'sdk.Ab_c', 'type Ab_c = number;'],
  [
    { ...ref('M'), $defs: { M: { additionalProperties: ref('M') } } },
    'sdk.M',
    '{ [key: string]: M }',
  ],
  [
    { ...ref('A'), $defs: { A: ref('B'), B: { anyOf: [ref('A'), string] } } },
    'sdk.A',
    'type B = unknown;',
  ],
  [{ ...ref('Record'), $defs: { Record: { type: 'object' } } }, 'sdk.Record2'],
  [{ $ref: 'https://example.invalid/schema' }, 'unknown'],
];
const converted = conversions.map(([outputSchema], index) => ({ name: `t${index}`, outputSchema }));

/** Schemas made of every keyword at random, with values that are often of the wrong kind. */
function jumbledTools() {
  let seed = 1;
  const pick = (list) => list[(seed = (seed * 48271) % 2147483647) % list.length];
  const names = ['a', 'b', 'new', 'string', '1', '*/', '', '__proto__', 'é\u2028'];
  const some = (make) => Array.from({ length: pick([0, 1, 2, 3]) }, make);
  const schema = (depth) => {
    if (depth > 3) return pick([true, false, string, null, 7, [], ref(pick(names))]);
    const inner = () => schema(depth + 1);
    const map = () => Object.fromEntries(some(() => [pick(names), inner()]));
    const word = () => pick(['object', 'array', 'string', 'null', 'integer', 'bogus']);
    const keywords = Object.entries({
      type: () => pick([word(), some(word)]),
      properties: map,
      patternProperties: map,
      additionalProperties: inner,
      required: () => some(() => pick(names)),
      items: () => pick([inner, () => some(inner)])(),
      prefixItems: () => some(inner),
      minItems: () => pick([0, 1, -1]),
      anyOf: () => some(inner),
      allOf: () => some(inner),
      enum: () => some(() => pick([...names, 1e21, {}])),
      $ref: () => pick(['#', ref(pick(names)).$ref]),
      nullable: () => true,
      description: () => pick(names),
      default: () => pick(names),
    });
    const entry = ([key, make]) => [key, pick([make, make, make, inner])()];
    return Object.fromEntries(some(() => entry(pick(keywords))));
  };
  const root = () => ({
    ...schema(0),
    $defs: Object.fromEntries(names.map((n) => [n, schema(1)])),
  });
  return Array.from({ length: 400 }, (_, i) => ({
    name: `j${i}`,
    inputSchema: root(),
    outputSchema: root(),
  }));
}

test('each schema gives its type', async (t) => {
  const text = (await typesOf(new Scratch(t), converted)).stdout.replace(/\s+/g, ' ');
  conversions.forEach(([, type, more = ''], index) => {
    assert.equal(
      new RegExp(` t${index}\\(input\\?: unknown\\): Promise<(.*?)>; (t\\d|/|\\}; \\}; decl)`).exec(
        text,
      )[1],
      type,
    );
    assert.ok(text.includes(more), more);
  });
});

test('declarations compile, and only well-typed calls do', async (t) => {
  const scratch = new Scratch(t);
  const names = [
    '3d-plot',
    'bin.empty',
    'pin-note',
    'pin_note',
    'delete',
    'constructor',
    '検索',
    '*/',
    '🙂',
  ];
  const odd = names.map((name) => ({ name, description: 'runs at */5 minutes *\n/ \u2028 *' }));
  const mcpServers = {
    files: referenceServer('filesystem', scratch.dir),
    memory: referenceServer('memory'),
    everything: referenceServer('everything'),
    'odd names': mockServer(scratch, { catalog: [...odd, ...converted, ...jumbledTools()] }).entry,
    history: mockServer(scratch, { tools: { back: {} } }).entry,
    JSON: { command: scratch.path('missing\nprogram') },
  };
  const config = { mcpServers, approval: { deny: ['files.write_file'] } };
  const { stdout } = await scratch.exec(['types', '--config', scratch.write('hutch.json', config)]);
  assert.match(stdout, /^\/\/ JSON is unavailable: /);

  const errors = compile(scratch, {
    'api.d.ts': stdout,
    'right.ts': `export async function main() {
      const file: string = (await sdk.files.read_text_file({ path: 'a', head: 1 })).content;
      const names: string[] = (await memory.read_graph()).entities.map((entity) => entity.name);
      await everything.get_sum({ a: file.length, b: names.length });
      await Promise.all([odd_names._3d_plot(), odd_names.delete_(), odd_names.検索(), sdk.history.back()]);
      return hutch.describe(hutch.search('read a file')[0].fn);
    }`,
    'wrong.ts': `sdk.files.read_text_file({ path: 1 });
      sdk.files.read_text_file();
      sdk.files.read_text_file({ path: 'a', haed: 1 });
      sdk.files.list_directory_with_sizes({ path: 'a', sortBy: 'colour' });
      sdk.files.write_file({ path: 'a', content: 'denied' });`,
  });
  const places = errors.map((error) => error.split(': ')[0]);
  assert.deepEqual(
    places,
    [1, 2, 3, 4, 5].map((line) => `wrong.ts:${line}`),
    errors.join('\n'),
  );
});

test('a reference to nothing is a warning, and harms no other tool', async (t) => {
  const tools = [
    { name: 'a', outputSchema: ref('Gone') },
    5,
    { name: 'b', outputSchema: string, annotations: { readOnlyHint: true } },
  ];
  const { stdout, stderr } = await typesOf(new Scratch(t), tools);
  assert.match(stdout, /a\(input\?: unknown\): Promise<unknown>;\s+b\(.*Promise<string>/);
  assert.match(stderr, /warning: tools\.a: .*Gone/);
  assert.match(stderr, /skipped item 2/);
});

test('tools that repeat a definition share it, unless what it refers to differs', async (t) => {
  const tool = (name, Id) => ({
    name,
    outputSchema: { ...ref('Row'), $defs: { Row: { items: ref('Id') }, Id } },
  });
  const { stdout } = await typesOf(new Scratch(t), [
    tool('a', string),
    tool('b', string),
    tool('c', number),
  ]);
  assert.deepEqual(stdout.match(/sdk\.Row\d*/g), ['sdk.Row', 'sdk.Row', 'sdk.Row2']);
  assert.match(stdout, /type Row2 = Id2\[\];\s+type Id2 = number;/);
});

test('hostile schemas give bounded declarations', async (t) => {
  const nest = (count, wrap) => Array.from({ length: count }).reduce(wrap, string);
  const doubling = (_, i) => [`D${i}`, object({ a: ref(`D${i + 1}`), b: ref(`D${i + 1}`) })];
  const schemas = [
    nest(400, (inner) => object({ a: inner })),
    nest(900, (items) => ({ items })),
    nest(400, (inner) => ({ anyOf: [inner, number] })),
    { ...ref('D0'), $defs: Object.fromEntries(Array.from({ length: 2000 }, doubling)) },
    { description: 'x'.repeat(2e6), enum: [1] },
    object({ a: { ...string, description: 'word '.repeat(1e5) } }),
  ];
  const tools = schemas.map((inputSchema, index) => ({ name: `h${index}`, inputSchema }));
  const scratch = new Scratch(t);
  const { stdout } = await typesOf(scratch, tools);
  assert.ok(stdout.length < 100_000, `${stdout.length} characters`);
  assert.deepEqual(compile(scratch, { 'api.d.ts': stdout }), []);
});

test('a saved list that cannot be used is a usage error that names the file', async (t) => {
  const scratch = new Scratch(t);
  for (const file of [
    scratch.path('none.json'),
    scratch.write('a.json', '{"tools": ['),
    scratch.write('b.json', {}),
  ]) {
    const { status, stdout, stderr } = await scratch.exec(['types', '--tools', file]);
    assert.deepEqual([status, stdout], [2, '']);
    assert.ok(stderr.includes(file), stderr);
  }
});

test('bounds are kept, and so are the descriptions of items and branches', async (t) => {
  const properties = {
    sku: { ...string, minLength: 4, maxLength: 280, pattern: '^SKU-.*/$' },
    step: { ...number, exclusiveMinimum: 0, exclusiveMaximum: 1, multipleOf: 0.25 },
    places: {
      items: { oneOf: [{ ...string, description: 'A shelf */ name' }, number] },
      minItems: 1,
      maxItems: 3,
      uniqueItems: true,
    },
    ids: { items: { ...string, description: 'An id', maxLength: 8 } },
    size: { oneOf: [{ const: 's', title: 'Small' }, { const: 'l' }] },
    counts: { additionalProperties: { ...number, description: 'In stock' }, maxProperties: 9 },
  };
  const scratch = new Scratch(t);
  const { stdout } = await typesOf(scratch, [{ name: 'f', inputSchema: object(properties) }]);
  for (const part of [
    '/** @minLength 4 @maxLength 280 @pattern "^SKU-.*\\/$" */',
    '/** @exclusiveMinimum 0 @exclusiveMaximum 1 @multipleOf 0.25 */',
    '/** @minItems 1 @maxItems 3 @uniqueItems true */',
    'places?: (/** A shelf *\\/ name */ string | number)[];',
    'ids?: (/** An id @maxLength 8 */ string)[];',
    'size?: /** Small */ "s" | "l";',
    '/** @maxProperties 9 */',
    'counts?: { [key: string]: /** In stock */ number };',
  ])
    assert.ok(stdout.includes(part), `${part} is not in ${stdout}`);
});
