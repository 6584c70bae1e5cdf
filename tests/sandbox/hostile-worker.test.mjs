// A worker that sends what it likes harms only its own run.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { testProgram } from '../support/hutch.mjs';
import { open } from './open.mjs';

const KINDS = {
  setup: 1,
  settle: 3,
  ready: 16,
  list: 18,
  call: 19,
  log: 20,
  idle: 21,
  done: 23,
  needsFlavor: 25,
  schema: 27,
  leftovers: 29,
};
const [BLOCKING, NEVER] = [4, 2 ** 32 - 1];

/** One frame of src/wire/frame.h, in hex. `size` lies about the JSON's length. */
function frame(kind, { flags = 0, id = 0, target = 0, json = '', text = '', size } = {}) {
  const [first, second] = [Buffer.from(json, 'latin1'), Buffer.from(text)];
  const header = [
    new Uint16Array([KINDS[kind] ?? kind, flags]),
    new Uint32Array([id, target, size ?? first.length, second.length]),
  ];
  return Buffer.concat([...header.map((part) => Buffer.from(part.buffer)), first, second]).toString(
    'hex',
  );
}

const done = frame('done', { json: '1' });
const call = (json, more) => frame('call', { json, ...more });

const MISDEEDS = {
  'an unknown kind': [frame(999), 'crash'],
  'a kind that only the supervisor sends': [frame('settle') + frame('setup'), 'crash'],
  'a second ready': [frame('ready'), 'crash'],
  'a function that it was not given': [call('{}', { target: 7 }), 'crash'],
  'a namespace that does not exist': [frame('list', { target: 99 }), 'crash'],
  'the schema of a function that has none': [frame('schema'), 'crash'],
  'a report of dropped work that is no list': [
    frame('leftovers', { json: '{"dropped":1}' }),
    'crash',
  ],
  'a huge report of dropped work': [frame('leftovers', { size: NEVER }), 'crash'],
  'a repeated key': [call('{"to":"a","to":"b"}'), 'crash'],
  'a second message inside its arguments': [call('{}}\n{"method":"x"'), 'crash'],
  'malformed UTF-8': [call('"\xff"'), 'crash'],
  'a value that is no JSON': [frame('done', { json: '1,"status":"ok"' }), 'crash'],
  'a body on a frame that has none': [frame('idle', { json: '1' }), 'crash'],
  'an unknown log level': [frame('log', { target: 9, text: 'x' }), 'crash'],
  'a fresh start after the code has run': [
    frame('log', { text: 'x' }) + frame('needsFlavor', { target: 1 }),
    'crash',
  ],
  'huge arguments, of which only the header comes': [call('', { size: NEVER }), 'input'],
  'a huge value, of which only the header comes': [frame('done', { size: NEVER }), 'output'],
  'a huge log line': [frame('log', { size: NEVER }), 'output'],
  'half a frame': [done.slice(0, 20), 'timeout'],
};

test('each misdeed ends its run, and reaches no function', async (t) => {
  const { run } = await open(t, {}, testProgram('stand_in'));
  const received = [];
  const functions = { 'mail.send': (input) => received.push(input) };
  for (const [misdeed, [bytes, limit]] of Object.entries(MISDEEDS)) {
    const timeoutMs = limit === 'timeout' ? 200 : 30_000;
    const result = await run(`write ${bytes}${limit === 'timeout' ? '' : done}`, {
      functions,
      caps: { timeoutMs },
    });
    assert.deepEqual([result.status, result.limit], ['limit', limit], misdeed);
  }
  assert.deepEqual(received, []);

  const result = await run(`write ${call('{ "to":\n"a" }')}${done}`, { functions });
  assert.deepEqual([result.value, received], [1, [{ to: 'a' }]]);
});

test('a worker that said it would block may not go on', async (t) => {
  const { run } = await open(t, {}, testProgram('stand_in'));
  const functions = { 'mail.send': () => new Promise(() => {}) };
  const result = await run(`write ${call('1', { flags: BLOCKING })}${call('2')}`, { functions });
  assert.deepEqual([result.limit, result.calls.length], ['crash', 1]);
});

test('the caps and approvals hold without any help from the guest', async (t) => {
  const { run } = await open(t, {}, testProgram('stand_in'));
  let sent = 0;
  const send = () => void sent++;

  const logged = await run(`write ${frame('log', { text: 'x' }).repeat(10)}${done}`, {
    caps: { maxLogLines: 3 },
  });
  assert.deepEqual([logged.logs.length, logged.stats.logsDropped], [3, 7]);

  const gated = await run(`write ${call('{}')}${done}`, {
    functions: { 'mail.send': { call: send, approval: true } },
  });
  assert.deepEqual([gated.calls[0].decision, sent], ['rejected', 0]);

  const flood = await run(`write ${call('{}').repeat(10)}${done}`, {
    functions: { 'mail.send': send },
    caps: { maxOps: 4 },
  });
  assert.deepEqual([flood.limit, flood.calls.length], ['ops', 4]);
});
