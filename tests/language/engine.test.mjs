// What the patches of engine/patches change, and what the engine does without help.
import assert from 'node:assert/strict';
import test from 'node:test';
import { eachRow, openRunner } from './support.mjs';

const AsyncFunction = (async () => {}).constructor;

/** Each program must give what it gives in the Node that runs this test. */
function likeNode(title, programs) {
  test(title, async (t) => {
    const { value } = await openRunner(t, { clone: true });
    await eachRow(
      programs.map((code) => [code]),
      async (code) => assert.deepEqual(await value(code), await new AsyncFunction(code)()),
    );
  });
}

likeNode('numbers', [
  `const floats = [-3e9, -100.5, -5, -1.5, -1e-9, 0, 0.5, 5, 3e9, 2 ** 70, -(2 ** 70), NaN];
   const bigs = [-(2n ** 70n), -9007199254740993n, -5n, -1n, 0n, 5n, 2n ** 70n];
   return floats.map((a) => bigs.map((b) => [a < b, a > b, a == b, b <= a]));`,
  'return [BigInt.asUintN(64, -1n), BigInt.asUintN(32, -5n), Math.cbrt(27), 0xff.toString(2)]',
]);

likeNode('dates', [
  `return ['2026-01-02t03:04:05z', '2026-01-02T03:04z', '2026-01-02t03:04:05.5+01:00'].map(Date.parse)`,
]);

likeNode('spread calls', [
  `const items = Array.from({ length: 70000 }, (_, i) => i), all = [];
   all.push(...items);
   function count() { return arguments.length + arguments[69999] }
   const last = (...rest) => rest.at(-1);
   return [all.length, Math.max(...items), count(...items),
     last(...items), String.fromCharCode(...items).length];`,
  'try { Math.max(...Array(2e6)) } catch (error) { return error.name }',
]);

likeNode('the last match', [
  String.raw`/(\w+)@(x)?(\w+)/.test('to: ann@site, é€');
   return ['$1', '$2', '$3', '$9', '$&', '$+', '$_', 'leftContext', 'rightContext'].map((key) => RegExp[key]);`,
  `/(a)/.exec('a'); /(b)/.exec('c'); new URL('http://a.test/?q=1'); return RegExp.$1`,
  String.raw`return ['a1 b2'.replace(/([a-z])\d/g, () => RegExp.$1), RegExp.lastMatch]`,
]);

likeNode('a function reads as it was written', [
  'return String(() => { try { null.x } catch (e) { return 1 } })',
]);

test('using', async (t) => {
  const { value } = await openRunner(t);
  const code = `const closed = [], open = (name) => ({ [Symbol.dispose]: () => closed.push(name) });
    function* items() { try { yield 1 } finally { closed.push('generator') } }
    { using it = items(); it.next() }
    for (using a = open('loop'); ; ) break;
    class A { static { using b = open('static') } }
    const using = 1;
    using in {};
    closed`;
  assert.deepEqual(await value(code), ['generator', 'loop', 'static']);
});

test('JSON.stringify writes a BigInt', async (t) => {
  const { value } = await openRunner(t);
  assert.equal(await value('JSON.stringify([-5n, 2n ** 64n])'), '[-5,18446744073709551616]');
});
