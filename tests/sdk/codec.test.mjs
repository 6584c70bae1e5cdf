// The structured-clone codec by itself, with its own base64, on trees that no encoder would make.
import assert from 'node:assert/strict';
import test from 'node:test';
import vm from 'node:vm';
import { samples } from './suite/values.mjs';
import { importSource } from './support.mjs';

const { toTagged, fromTagged } = await importSource("export * from './guest/values/clone.ts'");

const roundTrip = (value, hooks) =>
  fromTagged(JSON.parse(JSON.stringify(toTagged(value, hooks))), hooks);
const ref = (v) => ({ $: 'Ref', v });

test('every kind of value comes back', () => {
  assert.deepEqual(roundTrip(samples()), samples());
  assert.ok(Number.isNaN(roundTrip(new Date(NaN)).getTime()));
  assert.deepEqual(
    roundTrip(vm.runInNewContext('new Map([[1, new Date(5)]])')),
    new Map([[1, new Date(5)]]),
  );
});

test('bytes are standard base64, at any length', () => {
  for (const length of [1, 2, 3, 6143, 6144, 6145, 20000]) {
    const bytes = Uint8Array.from({ length }, (_, index) => index * 7);
    assert.equal(toTagged(bytes).v, Buffer.from(bytes).toString('base64'));
    assert.deepEqual(roundTrip(bytes), bytes);
  }
});

test('shared objects are written once', () => {
  let value = [];
  for (let level = 0; level < 100; level++) value = [value, value];
  const [left, right] = roundTrip(value);
  assert.equal(left, right);
});

test('hooks add types, and see each object once', () => {
  const stubs = [];
  const hooks = {
    encode: (value) =>
      typeof value === 'function' ? ['Stub', BigInt(stubs.push(value))] : undefined,
    decode: (tag, id) => (tag === 'Stub' ? { id } : undefined),
  };
  const [first, second] = roundTrip([Math.abs, Math.abs], hooks);
  assert.deepEqual([first, first === second, stubs.length], [{ id: 1n }, true, 1]);
});

test('a value may be nested to the limit, with every level shared', () => {
  const levels = [{}];
  while (levels.length < 898) levels.unshift({ next: levels[0] });
  const copy = roundTrip(levels);
  assert.ok(copy.every((level, index) => level.next === copy[index + 1]));
});

test('deep values are refused', () => {
  let value = null;
  for (let level = 0; level < 5000; level++) value = new Map([[0, value]]);
  assert.throws(() => toTagged(value), { name: 'CloneError', message: /nested/ });
});

test('malformed trees are refused', () => {
  for (const tree of [
    { $: 5 },
    { $: 'constructor' },
    { $: 'Function', v: 'return 1' },
    { $: 'BigInt', v: '1.5' },
    { $: 'BigInt', v: '9'.repeat(20000) },
    { $: 'Map', v: [[1]] },
    { $: 'RegExp', v: ['(', ''] },
    { $: 'Uint8Array', v: 1e9 },
    { $: 'Uint8Array', v: 'A*==' },
    { $: 'Uint32Array', v: 'AA==' },
    { $: 'SparseArray', v: { length: 2 ** 32 } },
    { $: 'SparseArray', v: JSON.parse('{"length":1,"__proto__":[]}') },
    Array(5).fill({ $: 'SparseArray', v: { length: 1 << 20 } }),
    ref(0),
    { $: 'Graph', v: ref('length'), shared: [] },
    { $: 'Graph', v: ref(0), shared: [ref(0)] },
    { $: 'Graph', v: ref(0), shared: Array.from({ length: 9999 }, (_, n) => [ref(n + 1)]) },
  ]) {
    assert.throws(
      () => fromTagged(tree),
      { name: 'CloneError' },
      JSON.stringify(tree).slice(0, 80),
    );
  }
});
