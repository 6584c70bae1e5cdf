// `hutch rpc` as a client in another language meets it.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import test from 'node:test';
import { connect } from '../support/rpc.mjs';

const functions = [{ name: 'shop.get' }];

test('a run with a call takes four messages, and keeps the digits of numbers', async (t) => {
  const { ask, write, nextLine } = connect(t);
  const call = await ask('run', { code: 'return await shop.get(input)', input: [1], functions });
  const { run, fn, input, seq } = call.params;
  assert.deepEqual([call.method, run, fn, input, seq], ['call', 'q', 'shop.get', [1], 1]);
  write(`{"jsonrpc":"2.0","id":${call.id},"result":{"value":9007199254740993}}`);
  assert.match(await nextLine(), /"id":"q".*"status":"ok","value":9007199254740993,/);
});

test('a set is defined once, and lasts for a run that has it', async (t) => {
  const { ask, send, next } = connect(t);
  assert.equal((await ask('define', { name: 's', functions })).result, null);
  const code = 'await shop.get(); return shop.get().catch((e) => [e.message, e.code])';
  const first = await ask('run', { code, functions: 's' });
  send({ method: 'forget', params: { name: 's' } });
  send({ id: first.id, result: {} });
  send({ id: (await next()).id, error: { code: 1, message: 'shut', data: { code: 'E' } } });
  assert.deepEqual((await next()).result.value, ['shut', 'E']);
  assert.match((await ask('run', { code, functions: 's' })).error.message, /no set/);
});

test('cancel tells of the open call, whose late answer is ignored', async (t) => {
  const { ask, send, next } = connect(t);
  const call = await ask('run', { code: 'await shop.get()', functions });
  send({ method: 'cancel', params: { run: 'q' } });
  assert.deepEqual(await next(), { jsonrpc: '2.0', method: 'cancelCall', params: { id: call.id } });
  assert.equal((await next()).result.status, 'aborted');
  send({ id: call.id, result: {} });
  assert.equal((await ask('run', { code: 'return 1' })).result.value, 1);
});

test('a reply of the wrong form fails its call', async (t) => {
  const { ask, write, next } = connect(t);
  for (const result of ['5', '{"rows":[]}', '{"value":NaN}']) {
    const call = await ask('run', { code: 'await shop.get()', functions });
    write(`{"jsonrpc":"2.0","id":${call.id},"result":${result}}`);
    let reply = await next();
    if (reply.id === null) reply = await next();
    assert.match(reply.result.error.message, /the host's/);
  }
});

test('bad requests are refused, and the server goes on', async (t) => {
  const { ask, write, next } = connect(t);
  write('{oops');
  assert.equal((await next()).error.code, -32700);
  assert.equal((await ask('nope')).error.code, -32601);
  for (const [params, message] of [
    [{}, /code/],
    [[], /object/],
    [{ code: '', cap: {} }, /"cap"/],
    [{ code: '', approval: 'sure' }, /approval/],
    [{ code: '', events: ['all'] }, /events/],
    [{ code: '', functions: [{ name: 'a', aproval: true }] }, /aproval/],
    [{ code: '', functions: [{ name: 'a' }, { name: 'a', approval: true }] }, /twice/],
    [{ code: '', functions: [{ name: 'a.__proto__' }] }, /__proto__/],
  ]) {
    const { error } = await ask('run', params);
    assert.equal(error.code, -32602);
    assert.match(error.message, message);
  }
  assert.equal((await ask('initialize', {})).error.code, -32003);
  assert.equal((await ask('run', { code: 'return 1' })).result.value, 1);
});

test('nothing runs behind a config that was refused', async (t) => {
  const { child, write, next } = connect(t);
  const initialize =
    '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"config":{"caps":5}}}';
  const closed = once(child, 'close');
  write(`${initialize}\n{"jsonrpc":"2.0","id":2,"method":"run","params":{"code":"1"}}`);
  assert.match((await next()).error.message, /caps/);
  assert.match((await next()).error.message, /closing/);
  await closed;
});

for (const [how, stop] of [
  ['the end of its input', (child) => child.stdin.end()],
  ['SIGTERM', (child) => child.kill()],
]) {
  test(`${how} aborts the runs`, async (t) => {
    const { child, ask, next } = connect(t);
    const closed = once(child, 'close');
    await ask('run', { code: 'console.log(1); for (;;);', events: ['log'] });
    stop(child);
    assert.equal((await next()).result.status, 'aborted');
    assert.deepEqual(await closed, [0, null]);
  });
}
