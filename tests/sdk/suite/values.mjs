import { valueOf } from './support.mjs';

export const samples = () => ({
  primitives: [undefined, null, NaN, -0, -Infinity, 2 ** 53, 1e21, 0.1 + 0.2, 5n, -(2n ** 70n)],
  text: ['a\0b', '\ud83d', '🙂', 'a\nb\u2028', ':12345678901234567890'],
  builtIns: [new Date(5), /a.b/giu, new Map([[{ k: 1 }, new Set([1n])]]), Object(7)],
  bytes: [Uint8Array.of(0, 255), new Uint8Array(0), Float64Array.of(1.5), new ArrayBuffer(3)],
  views: [BigInt64Array.of(-1n), new DataView(Uint8Array.of(1, 2, 3).buffer)],
  holes: Object.assign(new Array(5), { 1: 'b' }),
  lookalikes: [{ $: 'Date', v: 5 }, { $: 'undefined', u: undefined }, { tagged: true }],
  proto: JSON.parse('{"__proto__":{"polluted":1},"constructor":{"prototype":1}}'),
});

const echo = { echo: (value) => value };

export default {
  async 'JSON.stringify writes the digits of a BigInt, unless a replacer takes it'({
    sandbox,
    assert,
  }) {
    const code = `const row = { id: 2n ** 60n, n: 1 };
      const asText = (key, value) => (typeof value === 'bigint' ? String(value) : value);
      return [undefined, ['id'], (key, value) => value, asText].map((replacer) => JSON.stringify(row, replacer))`;
    const id = 2n ** 60n;
    assert.deepEqual((await sandbox.run({ code })).value, [
      `{"id":${id},"n":1}`,
      `{"id":${id}}`,
      `{"id":${id},"n":1}`,
      `{"id":"${id}","n":1}`,
    ]);
  },

  async 'values keep their types in every direction'(t) {
    for (const [name, input] of Object.entries(samples())) {
      for (const each of Array.isArray(input) && name !== 'holes'
        ? [input, ...input.slice(1)]
        : [input]) {
        const result = await t.sandbox.run({
          code: 'return await echo(input)',
          functions: echo,
          input: each,
        });
        t.assert.deepEqual(
          [result.error, result.value, result.calls[0]?.input],
          [undefined, each, each],
        );
      }
    }
    t.assert.equal({}.polluted, undefined);
  },

  async 'aliases and cycles are kept'(t) {
    const shared = { n: 1 };
    const [a, b] = await valueOf(t, 'return await echo(input)', echo, { input: [shared, shared] });
    t.assert.equal(a, b);
    const loop = await valueOf(t, 'const m = new Map(); m.set(m, [m]); return await echo(m)', echo);
    t.assert.equal(loop.get(loop)[0], loop);
  },

  async 'an Error crosses without its stack or fields'(t) {
    const get = () => Object.assign(new RangeError('far', { cause: 1n }), { token: 'hunter2' });
    const code =
      'const e = await get(); return [e instanceof RangeError, e.cause, e.token, e.stack]';
    t.assert.deepEqual(await valueOf(t, code, { get }), [true, 1n, undefined, 'RangeError: far']);
  },

  async 'a view brings none of the bytes around it'(t) {
    const get = () => Uint8Array.of(9, 1, 2, 9).subarray(1, 3);
    const code = 'return [...new Uint8Array((await get()).buffer)]';
    t.assert.deepEqual(await valueOf(t, code, { get }), [1, 2]);
  },

  async 'what cannot be cloned is an error that names its path'(t) {
    const expected = /value\.rows\[0\]\.f/;
    const bad = { rows: [{ f() {} }] };
    await t.assert.rejects(t.sandbox.run({ code: '', input: bad }), {
      name: 'CloneError',
      message: expected,
    });
    for (const code of [
      'return { rows: [{ f() {} }] }',
      'await get()',
      'await get({ rows: [{ f() {} }] })',
    ]) {
      const { error } = await t.sandbox.run({ code, functions: { get: () => bad } });
      t.assert.equal(error.name, 'CloneError');
      t.assert.match(error.message, expected);
    }
  },

  async 'a vast sparse array is refused'({ sandbox, assert }) {
    const { error } = await sandbox.run({ code: 'return new Array(2 ** 32 - 1)' });
    assert.equal(error.name, 'CloneError');
  },

  async 'a large result arrives whole'(t) {
    const rows = Array.from({ length: 9000 }, (_, id) => ({ id, name: `né ${id} 🙂`.repeat(8) }));
    t.assert.deepEqual(await valueOf(t, 'return await get()', { get: () => rows }), rows);
  },

  async 'without clone the value leaves as JSON'(t) {
    const code = 'return [new Date(0), new Set([1]), undefined, 2n ** 60n, "9007199254740993"]';
    const expected = ['1970-01-01T00:00:00.000Z', [1], null, 2n ** 60n, '9007199254740993'];
    t.assert.deepEqual(await valueOf(t, code, undefined, { clone: false }), expected);
  },
};
