import { valueOf } from './support.mjs';

const caught = (call) =>
  `try { return await ${call} } catch (e) { return [e.name, e.message, e.code] }`;

export default {
  async 'dotted names make a tree, whose nodes may be callable'(t) {
    const names = ['a.b.c', 'a', 'a.b', 'a.name', 'delete.it', 'my-shop.get-one'];
    const functions = Object.fromEntries(names.map((name) => [name, () => name]));
    const code = `return Promise.all([a.b.c(), a(), sdk.a.b(), a.name(), sdk.delete.it(),
      my_shop.get_one(), sdk['my-shop']['get-one']()])`;
    t.assert.deepEqual(await valueOf(t, code, functions), [...names, names.at(-1)]);
  },

  async 'one argument is passed, unless the function is positional'(t) {
    const functions = {
      one: (input) => input,
      all: { positional: true, call: (...args) => args },
    };
    const code = 'return [await one(1, 2), await one(), await all(1, undefined, 3), await all()]';
    t.assert.deepEqual(await valueOf(t, code, functions), [1, undefined, [1, undefined, 3], []]);
  },

  async 'a function gets its context'({ sandbox, assert }) {
    const seen = [];
    const functions = {
      one: (_, context) => void seen.push(context),
      all: {
        positional: true,
        call() {
          seen.push(this);
        },
      },
    };
    const before = Date.now();
    const caps = { timeoutMs: 50_000 };
    const { runId } = await sandbox.run({ code: 'await one(); await all()', functions, caps });
    assert.deepEqual(
      seen.map(({ callId }) => callId),
      [`${runId}-1`, `${runId}-2`],
    );
    for (const { deadline, signal } of seen) {
      assert.ok(deadline > before + 49_000 && deadline <= Date.now() + 50_000);
      assert.equal(signal.aborted, false);
    }
  },

  async 'an exception brings its message and code, and nothing else'(t) {
    const secretFunction = async () => {
      throw Object.assign(new Error('no such order'), { code: 'E_GONE', token: 'hunter2' });
    };
    const code = 'try { await get() } catch (e) { return [e.message, e.code, e.token, e.stack] }';
    const [message, errorCode, token, stack] = await valueOf(t, code, { get: secretFunction });
    t.assert.deepEqual([message, errorCode, token], ['no such order', 'E_GONE', undefined]);
    t.assert.doesNotMatch(stack, /secretFunction|functions\.mjs/);
  },

  async 'anything may be thrown'(t) {
    for (const [thrown, message] of [
      ['text', 'text'],
      [null, 'null'],
      [Object.create(null), 'the host function failed'],
    ]) {
      const [, got] = await valueOf(t, caught('f()'), { f: () => Promise.reject(thrown) });
      t.assert.equal(got, message);
    }
  },

  async 'a JSON Schema is checked before the call'(t) {
    const got = [];
    const input = {
      type: 'object',
      properties: {
        id: { type: 'integer' },
        at: { type: 'string' },
        constructor: { type: 'string' },
      },
      additionalProperties: false,
    };
    const functions = {
      get: { input: Object.freeze(input), call: (value) => void got.push(value) },
    };
    const [name, message, code] = await valueOf(t, caught('get({ id: "7" })'), functions);
    t.assert.deepEqual([name, code, got], ['TypeError', 'INVALID_INPUT', []]);
    t.assert.match(message, /^bad input for get: id: .*integer/);

    await valueOf(
      t,
      'await get(); await get({ id: 2n ** 60n, at: new Date(0), no: undefined })',
      functions,
    );
    t.assert.deepEqual(got, [{}, { id: 2n ** 60n, at: '1970-01-01T00:00:00.000Z' }]);
  },

  async 'a Standard Schema is checked, and its output passed on'(t) {
    const validate = async (value) =>
      value instanceof Date
        ? { value: value.getTime() }
        : { issues: [{ message: 'not a date', path: [{ key: 'at' }] }] };
    const functions = { when: { input: { '~standard': { validate } }, call: (ms) => ms } };
    t.assert.equal(await valueOf(t, 'return await when(new Date(5))', functions), 5);
    const [, message] = await valueOf(t, caught('when(5)'), functions);
    t.assert.equal(message, 'bad input for when: at: not a date');
  },

  async 'bad definitions are refused'({ hutch, assert }) {
    const call = () => {};
    for (const [map, message] of [
      [{ 'a..b': call }, /a\.\.b/],
      [{ 'a.__proto__.b': call }, /__proto__/],
      [{ 'a.constructor': call }, /constructor/],
      [{ a: { call, aproval: true } }, /aproval/],
      [{ a: { call, approval: 'yes' } }, /approval/],
      [{ a: { call, input: 'string' } }, /input/],
      [{ a: {} }, /call/],
      [{ a: null }, /object/],
      [new Map(), /object/],
    ]) {
      assert.throws(() => hutch.defineFunctions(map), { name: 'InvalidFunction', message });
    }
  },

  async 'describe declares the functions'({ sandbox, assert }) {
    const text = sandbox.describe({
      'orders.cancel': {
        call() {},
        description: 'Cancels an order.',
        input: { type: 'object', properties: { id: { type: 'number' } }, required: ['id'] },
        output: { type: 'boolean' },
      },
    });
    assert.match(text, /Cancels an order\.[^]*cancel\([^]*id: number[^]*Promise<boolean>/);
  },
};
