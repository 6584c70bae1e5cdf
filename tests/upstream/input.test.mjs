// A call's arguments are checked against the tool's schema before anything is sent.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { Scratch } from '../support/hutch.mjs';
import { mockServer, referenceServer } from '../support/servers.mjs';

const SENT = 'sent';
const [string, integer, boolean] = ['string', 'integer', 'boolean'].map((type) => ({ type }));
const object = (properties, rest) => ({ type: 'object', properties, ...rest });
const closed = { additionalProperties: false };
const edit = object({ path: string, dryRun: boolean, limit: integer }, { required: ['path'] });
const row = object({ oldText: string }, { required: ['oldText'] });

/** Each row is a schema, an argument as code, and SENT or the fault. All go in one run. */
async function checkRows(t, rows, entry) {
  const scratch = new Scratch(t);
  const annotations = { readOnlyHint: true };
  const tools = rows.map(([inputSchema], index) => [`t${index}`, { inputSchema, annotations }]);
  const mock = mockServer(scratch, { tools: Object.fromEntries(tools) });
  const calls = rows.map(([, argument], index) => `await outcome(s.t${index}(${argument}))`);
  const code = `const outcome = (call) => call.then(() => '${SENT}', (e) =>
    e.name === 'TypeError' && e.code === 'INVALID_INPUT' ? e.message.replace(/.*?: /, '') : e);
    return [${calls}]`;
  const config = { mcpServers: { s: { ...mock.entry, ...entry } } };
  const outcomes = await scratch.value(code, { config });
  const label = ([, argument], outcome) => `${argument} -> ${outcome}`;
  assert.deepEqual(
    rows.map((each, index) => label(each, outcomes[index])),
    rows.map((each) => label(each, each[2])),
  );
  assert.equal(mock.received('tools/call').length, rows.filter((each) => each[2] === SENT).length);
}

test('a required key must be there, unless it has a default', (t) =>
  checkRows(t, [
    [edit, '{}', 'path: required'],
    [edit, '', 'path: required'],
    [edit, '{ path: undefined }', 'path: required'],
    [
      object({ rows: { items: row } }),
      '{ rows: [{ oldText: "" }, {}] }',
      'rows.1.oldText: required',
    ],
    [object({ n: { default: 1 } }, { required: ['n'] }), '{}', SENT],
    [object({}, { required: ['constructor'] }), '{}', 'constructor: required'],
    [object({}, { required: ['n'], ...closed }), '{ n: 1 }', SENT],
  ]));

test('a near miss of a key is refused at any depth', (t) => {
  const meant = (path, key) => `${path}: unknown key, did you mean ${key}?`;
  const referring = object({ rows: { items: { $ref: '#/$defs/row' } } }, { $defs: { row } });
  const tree = object({ label: string, child: { anyOf: [{ $ref: '#' }, { type: 'null' }] } });
  return checkRows(t, [
    [edit, '{ path: "a", dry_run: true }', meant('dry_run', 'dryRun')],
    [edit, '{ path: "a", dryRun: false, DRYRUN: true }', meant('DRYRUN', 'dryRun')],
    [edit, '{ path: "a", limt: 1 }', meant('limt', 'limit')],
    [edit, '{ paht: "a" }', meant('paht', 'path')],
    [
      referring,
      '{ rows: [{ oldText: "" }, { old_text: "" }] }',
      meant('rows.1.old_text', 'oldText'),
    ],
    [tree, '{ child: { child: { lable: "" } } }', meant('child.child.lable', 'label')],
    [{ additionalProperties: row }, '{ any: { oldtext: "" } }', meant('any.oldtext', 'oldText')],
    [{ anyOf: [object({ id: string }), edit] }, '{ dry_run: 1 }', meant('dry_run', 'dryRun')],
    [{ if: true, then: edit }, '{ path: "a", dry_run: 1 }', meant('dry_run', 'dryRun')],
    [edit, '{ path: "a", colour: 1, paths: [] }', SENT],
    [object({ line1: string, name: string }), '{ line2: "", game: "" }', SENT],
    [{ allOf: [object({ item: string }), object({ items: string })] }, '{ items: "" }', SENT],
    [object({ x_id: string }, { patternProperties: { '^x-': string } }), '{ "x-id": "" }', SENT],
    [object({ path: string, body: { type: 'object' } }), '{ body: { Path: 1 } }', SENT],
  ]);
});

test('a key that the schema forbids is refused', (t) =>
  checkRows(t, [
    [{ ...edit, ...closed }, '{ path: "a", colour: 1 }', 'colour: not allowed'],
    [object({ a: { ...row, ...closed } }), '{ a: { oldText: "", b: 1 } }', 'a.b: not allowed'],
    [{ allOf: [edit], unevaluatedProperties: false }, '{ path: "a", b: 1 }', 'b: not allowed'],
    [{ allOf: [edit], unevaluatedProperties: false }, '{ path: "a" }', SENT],
    [{ ...edit, ...closed }, '{ path: "a", colour: undefined }', SENT],
  ]));

test('a plainly wrong type is refused, and the rest is left to the server', (t) => {
  const optional = object({ n: { anyOf: [string, { type: 'null' }] } });
  const ranged = object({ n: { type: 'integer', maximum: 5 }, s: { enum: ['a'], pattern: '^a' } });
  return checkRows(t, [
    [edit, '{ path: ["a"] }', 'path: expected string, got array'],
    [edit, '{ path: null }', 'path: expected string, got null'],
    [edit, '{ path: "a", dryRun: "false" }', 'dryRun: expected boolean, got string'],
    [edit, '{ path: "a", limit: "ten" }', 'limit: expected integer, got string'],
    [edit, '"a"', 'it takes one object, which holds its named arguments'],
    [optional, '{ n: 1 }', 'n: expected string or null, got number'],
    [edit, '{ path: "a", limit: "10", dryRun: null }', SENT],
    [edit, '{ path: new Date(0), limit: 2n ** 60n }', SENT],
    [ranged, '{ n: 9, s: "b" }', SENT],
    [object({ n: { oneOf: [integer, { type: 'number' }] } }), '{ n: 1, other: 2n ** 60n }', SENT],
    [object({ n: { ...string, nullable: true } }, { required: ['n'] }), '{ n: null }', SENT],
  ]);
});

test('a schema that cannot be understood refuses nothing', (t) =>
  checkRows(t, [
    [object({ n: { type: 'int' } }), '{ n: "a" }', SENT],
    [object({ n: { $ref: '#/$defs/missing' } }), '{ n: 1 }', SENT],
    [object({ n: { $ref: 'other.json' } }), '{ n: 1 }', SENT],
    [object({ n: { required: true, type: 'object' } }), '{ n: {} }', SENT],
    [object({ n: null, m: 'string' }), '{ n: 1, m: 1 }', SENT],
    [{ $ref: '#' }, '{}', SENT],
    [{ patternProperties: { '(': false } }, '{ n: 1 }', SENT],
    [{ anyOf: 3, properties: 4 }, '{ n: 1 }', SENT],
  ]));

test('checkInput: false turns the check off', (t) =>
  checkRows(t, [[edit, '{ dry_run: true }', SENT]], { checkInput: false }));

test('a misspelt dry run makes no edit, and nobody is asked', async (t) => {
  const scratch = new Scratch(t);
  const file = scratch.write('files/a.txt', 'old');
  const config = { mcpServers: { files: referenceServer('filesystem', scratch.path('files')) } };
  const code = `const edits = [{ oldText: 'old', newText: 'new' }];
    await files.edit_file({ path: ${JSON.stringify(file)}, edits, dry_run: true })`;
  for (const mode of ['all', 'later']) {
    const { error, calls } = await scratch.run(code, { config, flags: ['--approve', mode] });
    assert.match(error.message, /^bad input for files\.edit_file: dry_run: .* dryRun\?$/);
    assert.deepEqual([error.line, calls[0].ok, calls[0].decision], [2, false, undefined]);
  }
  assert.equal(fs.readFileSync(file, 'utf8'), 'old');
});
