import assert from 'node:assert/strict';
import { once } from 'node:events';
import test from 'node:test';
import { Scratch } from '../support/hutch.mjs';

const CHANNEL = { stdio: ['ignore', 'ignore', 'inherit', 'ipc'] };

/** One run over Node's channel. `answer` may return nothing, and send its reply later. */
async function converse(t, code, { tools = [], answer = () => ({}), flags = [] } = {}) {
  const child = new Scratch(t).start(['ipc', ...flags], CHANNEL);
  const messages = [];
  child.on('message', (message) => {
    messages.push(message);
    if (message.type === 'ready')
      child.send({ type: 'execute', code, tools: tools.map((name) => ({ name })) });
    const reply = message.type === 'tool_call' && answer(message, child);
    if (reply) child.send({ type: 'tool_result', id: message.id, ...reply });
  });
  const [status] = await once(child, 'close');
  return { status, messages, last: messages.at(-1) };
}

async function overStdio(t, ...lines) {
  const { status, stdout } = await new Scratch(t).exec(['ipc'], { stdin: lines.join('\n') });
  return { status, last: JSON.parse(stdout.trim().split('\n').at(-1)) };
}

test('a whole conversation', async (t) => {
  const code =
    'const n = await my_shop.count({ open: true }); console.info(n); console.warn("a", 1); console.debug([2]); console.error(); return { n }';
  const { status, messages } = await converse(t, code, {
    tools: ['my-shop:count'],
    answer: () => ({ result: 3 }),
  });
  assert.equal(status, 0);
  assert.deepEqual(messages, [
    { type: 'ready' },
    { type: 'tool_call', id: 'tool_1', toolName: 'my-shop:count', params: { open: true } },
    { type: 'log', level: 'log', data: 3 },
    { type: 'log', level: 'warn', data: ['a', 1] },
    { type: 'log', level: 'debug', data: [2] },
    { type: 'log', level: 'error', data: [] },
    { type: 'result', data: { n: 3 } },
  ]);
});

test('undefined is left out, as Node leaves it', async (t) => {
  const { messages } = await converse(t, 'return await s.f()', { tools: ['s:f'] });
  assert.deepEqual(messages.slice(1), [
    { type: 'tool_call', id: 'tool_1', toolName: 's:f' },
    { type: 'result' },
  ]);
  assert.deepEqual((await converse(t, 'return null')).last, { type: 'result', data: null });
});

test('names', async (t) => {
  const tools = ['bare', 'a/b:get-one', 'a.b:delete', '3d:plot', 'a/b:get-one'];
  const code = `return Promise.all([sdk.default.bare(), a_b['get-one'](), a_b.delete(), _3d.plot(), a_b.get_one()])`;
  const { last } = await converse(t, code, {
    tools,
    answer: ({ toolName }) => ({ result: toolName }),
  });
  assert.deepEqual(last, { type: 'result', data: tools });
});

test('a namespace hides the global of its name, unless that is a class', async (t) => {
  const tools = ['fetch', 'crypto', 'process', 'JSON', 'undefined'].map((name) => `${name}:get`);
  const answer = ({ toolName }) => ({ result: toolName });
  const code = `const { randomUUID, webcrypto } = require('node:crypto');
    const answers = await Promise.all([fetch, crypto, process, sdk.JSON, sdk.undefined].map((each) => each.get()));
    const chunks = await require('node:stream').Readable.from([1]).toArray();
    return [answers, JSON.stringify(chunks), randomUUID().length, webcrypto.randomUUID().length]`;
  const { last } = await converse(t, code, { tools, answer });
  assert.deepEqual(last, { type: 'result', data: [tools, '[1]', 36, 36] });
});

test('the code is strict', async (t) => {
  const { last } = await converse(t, 'total = 1; return total');
  assert.deepEqual(last, { type: 'error', error: 'total is not defined' });
  const frozen = await converse(t, 'const n: number = 1; Object.freeze({ n }).n = 2');
  assert.equal(frozen.last.type, 'error');
});

test('calls overlap, and may be answered in any order', async (t) => {
  const open = [];
  const answer = (call, child) => {
    if (open.push(call) < 50) return;
    child.send({ type: 'tool_result', id: 'tool_999', result: 'stray' });
    for (const { id, params } of open.reverse())
      child.send({ type: 'tool_result', id, result: params });
  };
  const code = 'return Promise.all(Array.from({ length: 50 }, (_, n) => s.f(n)))';
  assert.deepEqual((await converse(t, code, { tools: ['s:f'], answer })).last.data, [
    ...Array(50).keys(),
  ]);
});

test('more calls and logs than a run is otherwise allowed', async (t) => {
  const code = 'for (let n = 0; n < 1100; n++) console.log(await s.f(n)); return 1';
  const { messages, status } = await converse(t, code, {
    tools: ['s:f'],
    answer: () => ({ result: 0 }),
  });
  assert.deepEqual([messages.length, status], [2202, 0]);
});

test('only a truthy error is one', async (t) => {
  const replies = [
    { error: 'closed' },
    { error: { message: 'shut' } },
    { error: '', result: 0 },
    { error: null },
  ];
  const code =
    'return Promise.all([0, 1, 2, 3].map((n) => s.f(n).catch((error) => error.message)))';
  const { last } = await converse(t, code, {
    tools: ['s:f'],
    answer: ({ params }) => replies[params],
  });
  assert.deepEqual(last.data, ['closed', 'shut', 0, null]);
});

test('every failure is an error message and status 1', async (t) => {
  for (const [code, expected, flags] of [
    ['throw new TypeError("bad")', /^bad$/],
    ['throw "text"', /^text$/],
    ['throw new RangeError()', /^RangeError$/],
    ['for (;;);', /busyMs/, ['--busy-ms', '50']],
    [undefined, /"code" is missing: it must be a string/],
  ]) {
    const { status, last } = await converse(t, code, { flags });
    assert.deepEqual([status, last.type], [1, 'error']);
    assert.match(last.error, expected);
  }
});

test('prototypes are frozen, and ordinary code does not notice', async (t) => {
  const code = `const types = [Object, Array, String, Number, Boolean, Function, RegExp, Date, Error, Map, Set, Promise];
    class Late extends Error { constructor() { super('m'); this.name = 'Late' } }
    const counts = {}; counts.constructor = 1; counts.toString = 2;
    return [types.every((type) => Object.isFrozen(type.prototype)), new Late().name, counts]`;
  assert.deepEqual((await converse(t, code)).last.data, [
    true,
    'Late',
    { constructor: 1, toString: 2 },
  ]);
});

test('it ends when its parent disconnects', async (t) => {
  const child = new Scratch(t).start(['ipc'], CHANNEL);
  child.send({ type: 'execute', code: 'console.log(1); for (;;);' });
  child.on('message', ({ type }) => type === 'log' && child.disconnect());
  assert.deepEqual(await once(child, 'exit'), [1, null]);
});

test('without a channel it speaks lines on stdio', async (t) => {
  const execute = (code) => JSON.stringify({ type: 'execute', code, tools: [{ name: 's:f' }] });
  assert.deepEqual(await overStdio(t, '{"type":"other"}', execute('return 5')), {
    status: 0,
    last: { type: 'result', data: 5 },
  });
  assert.match((await overStdio(t, execute('await s.f()'))).last.error, /no tool can answer/);
  assert.match((await overStdio(t, '{oops')).last.error, /not JSON/);
  assert.match((await overStdio(t)).last.error, /before `execute`/);
});
