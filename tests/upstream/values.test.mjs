// What a guest gets for what a server sends, sound or not.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Scratch } from '../support/hutch.mjs';
import { mockServer } from '../support/servers.mjs';
import { caught } from './support.mjs';

const text = (text) => ({ type: 'text', text });
const raw = (result) => ({ raw: JSON.stringify(result) });
const image = { type: 'image', data: 'AAEC', mimeType: 'image/png' };

async function withMock(t, spec, code, flags) {
  const scratch = new Scratch(t);
  const mock = mockServer(scratch, spec);
  const result = await scratch.run(code, { config: { mcpServers: { s: mock.entry } }, flags });
  return { ...result, mock };
}

/** Each row is a tool and what calling it gives, all in one run of one server. */
async function checkRows(t, rows) {
  const tools = Object.fromEntries(rows.map(([tool], index) => [`t${index}`, tool]));
  const calls = Object.keys(tools).map((name) => caught(`s.${name}()`));
  const { value, error, mock } = await withMock(t, { tools }, `return [${calls}]`);
  assert.ifError(error);
  rows.forEach(([tool, wanted], index) => {
    const check = wanted instanceof RegExp ? assert.match : assert.deepEqual;
    check(value[index], wanted, `${JSON.stringify(tool)} gave ${JSON.stringify(value[index])}`);
  });
  assert.equal(mock.starts().length, 1);
  assert.equal(mock.received('tools/call').length, rows.length);
  return mock;
}

test('a result arrives as its data', (t) =>
  checkRows(t, [
    [{ reply: [4, 5] }, [4, 5]],
    [raw({ content: [text('\n {\n "a": 1\n}\n')] }), { a: 1 }],
    [raw({ content: [text('42')] }), '42'],
    [raw({ content: [text('"quoted"')] }), '"quoted"'],
    [raw({ content: [text('[not json')] }), '[not json'],
    [raw({ content: [text('{} and more')] }), '{} and more'],
    [raw({ content: [text('')] }), ''],
    [raw({ content: [text('p\0q \ud83d')] }), 'p\0q \ud83d'],
    [raw({ content: [text('[1]'), text('two')] }), [[1], 'two']],
    [raw({ content: [text('[1]'), image] }), [text('[1]'), image]],
    [raw({ content: [text('two')], structuredContent: { n: 2 } }), { n: 2 }],
    [raw({ content: [text('[3]')], structuredContent: null, isError: null }), [3]],
    [raw({ structuredContent: false }), false],
    [raw({ content: [] }), []],
  ]));

test('a failure is a ToolError that holds the text and the data', async (t) => {
  const content = [text('shelf locked'), text('try later')];
  const tools = {
    result: raw({ isError: true, content, structuredContent: { n: 0 } }),
    protocol: { error: { code: -32602, message: 'no such shelf', data: [7] } },
  };
  const code = `return Promise.all([s.result(), s.protocol()].map((call) =>
    call.catch((e) => [e.name, e.message, e.data, e.code])))`;
  assert.deepEqual((await withMock(t, { tools }, code)).value, [
    ['ToolError', 'shelf locked\ntry later', { n: 0 }, null],
    ['ToolError', 'no such shelf', [7], '-32602'],
  ]);
});

test('arguments reach the server as they were meant', async (t) => {
  const tools = {
    get: { raw: '{"content":[{"type":"text","text":"{\\"row\\":9007199254741111}"}]}' },
    put: { echo: true },
    '3d-plot': {},
  };
  const code = `
    await s._3d_plot();
    await s.put({ b: Uint8Array.of(7, 9), line: 'a\\nb' });
    return [await s.put(await s.get()), ${caught('s.put("text")')}];`;
  const { value, mock } = await withMock(t, { tools }, code);
  const [plot, put, ...rest] = mock.received('tools/call').map((call) => call.params);
  assert.deepEqual([plot.name, plot.arguments], ['3d-plot', {}]);
  assert.deepEqual(put.arguments, { b: 'Bwk=', line: 'a\nb' });
  assert.match(value[0], /"arguments":\{"row":9007199254741111\}/);
  assert.match(value[1], /^TypeError: bad input for s\.put: it takes one object/);
  assert.equal(rest.length, 2);
});

test('noise on stdout harms no call', async (t) => {
  const noise = [
    '',
    'Listening on stdio',
    '\xff\xfe\0',
    '{"id":$ID,"level":"info"}',
    '{"jsonrpc":"2.0","id":9999,"result":{"content":[]}}',
    '{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"?"}}',
    '{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":$ID}}',
    '{"jsonrpc":"2.0","id":$ID,"result":{"content":',
    '['.repeat(5000),
  ];
  // In one write: after what looks like a broken reply, a sound one has only a second to come.
  const reply = '{"jsonrpc":"2.0","id":$ID,"result":{"content":[{"type":"text","text":"[1]"}]}}';
  await checkRows(
    t,
    noise.map((line) => [{ before: [`${line}\n${reply}`], never: true }, [1]]),
  );
});

test("a server's own requests are answered, though their ids be like ours", async (t) => {
  const ask = (method) => ({ before: [`{"jsonrpc":"2.0","id":$ID,"method":"${method}"}`] });
  const mock = await checkRows(t, [
    [ask('ping'), {}],
    [ask('sampling/createMessage'), {}],
    [{}, {}],
  ]);
  const answers = mock.lines().filter((line) => line.id && !line.method);
  assert.deepEqual(
    answers.map((answer) => answer.result ?? answer.error.code),
    [{}, -32601],
  );
});

test('a reply that is a little odd is understood', (t) => {
  const only = (line) => ({ before: [line], never: true });
  const result = '"result":{"content":[{"type":"text","text":"ok"}]}';
  return checkRows(t, [
    [only(`{"jsonrpc":"2.0","id":"$ID",${result}}`), 'ok'],
    [only(`\xef\xbb\xbf{"jsonrpc":"2.0","id":$ID,${result}}\r`), 'ok'],
    [only(`[{"jsonrpc":"2.0","id":$ID,${result},"error":null}]`), 'ok'],
  ]);
});

test('a malformed reply fails its own call, and names the cause', (t) =>
  checkRows(t, [
    [{ raw: '{"content":[NaN]}', idLast: true }, /^ServerError: server "s".*invalid JSON/],
    [{ raw: '{"content":[{"text":"cut', idLast: true }, /^ServerError: .*no id that can be read/],
    [
      { before: ['{"jsonrpc":"2.0","id":$ID,"result":{"content":["caf\xe9"]}}'], never: true },
      /^ServerError: .*malformed UTF-8/,
    ],
    [{ raw: 'null' }, /^ServerError: .*its result is not an object/],
    [{ raw: '{"content":"text"}' }, /^ServerError: .*"content" of its result is not a list/],
    [{ reply: [1] }, [1]],
  ]));

test('a reply with no readable id fails the call that is left unanswered', async (t) => {
  const tools = {
    slow: { reply: [1], delayMs: 1200 },
    broken: { raw: '{"content":["', idLast: true },
  };
  const code = 'return Promise.all([s.slow(), s.broken().catch((error) => error.name)])';
  assert.deepEqual((await withMock(t, { tools }, code)).value, [[1], 'ServerError']);
});

test('awaiting a namespace calls nothing, even if it has a tool called then', async (t) => {
  const code = 'return [(await s) === s, await s.then({})]';
  const { value, mock } = await withMock(t, { tools: { then: { reply: [1] } } }, code);
  assert.deepEqual(value, [true, [1]]);
  assert.equal(mock.received('tools/call').length, 1);
});

test('a result past maxOutputBytes ends the run', async (t) => {
  const tools = { big: { bytes: 5000 } };
  const flags = ['--max-output-bytes', '4000'];
  const { status, limit } = await withMock(t, { tools }, 'await s.big().catch(() => {})', flags);
  assert.deepEqual([status, limit], ['limit', 'output']);
});
