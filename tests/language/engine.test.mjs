// What the patches of engine/patches change, and what the engine does without help.
import assert from 'node:assert/strict';
import test from 'node:test';
import vm from 'node:vm';
import { eachRow, openRunner } from './support.mjs';

/** A seeded generator, for the programs that try many inputs. */
const RANDOM = `let seed = 1;
  const random = (n) => ((seed = (Math.imul(seed, 1664525) + 1013904223) | 0) >>> 8) % n;
  const pick = (items) => items[random(items.length)];`;

/** In a realm of its own, since some programs change the built-ins. */
async function inNode(code) {
  const value = await vm.runInNewContext(`(async () => {${code}\n})()`, { URL, structuredClone });
  return structuredClone(value);
}

/** Each program must give what it gives in the Node that runs this test. */
function likeNode(title, programs) {
  test(title, async (t) => {
    const { value } = await openRunner(t, { clone: true });
    await eachRow(
      programs.map((code) => [code]),
      async (code) => assert.deepEqual(await value(code), await inNode(code)),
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
  `return ['Q1 2024', 'ID42 2020', 'v2', 'due Jan 5 2024 UTC', 'Friday, 5 January 2024 10:00 GMT'].map(Date.parse)`,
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

likeNode('Error.prepareStackTrace', [
  `Error.prepareStackTrace = (error, sites) => [error.message, sites[0].getFunctionName()];
   return (function inner() { return new Error('m').stack })();`,
]);

likeNode('a function reads as it was written', [
  'return String(() => { try { null.x } catch (e) { return 1 } })',
]);

likeNode('keys of a Map', [
  `const build = (cut) => 'a'.repeat(cut) + 'a'.repeat(20000 - cut), flat = 'a'.repeat(20000);
   const keys = [build(9000), 1, 0.5, NaN, -0, 2 ** 40, 5n, 2n ** 70n, 'é€'.slice(0, 1), true, null];
   const twins = [flat, 3 / 3, 1 / 2, 0 / 0, 0, 2 ** 20 * 2 ** 20, 10n / 2n, 4n ** 35n, 'é', !0, null];
   const map = new Map(keys.map((key, i) => [key, i]));
   return [twins.map((key) => map.get(key)), map.get(build(12000)), map.has(5), map.has('1')];`,
  `${RANDOM} const map = new Map(), seen = [];
   for (let i = 0; i < 5000; i++) random(3) ? map.set(random(700), i) : map.delete(random(700));
   for (const [key] of map) { seen.push(key); map.delete(random(700)); if (key < 50) map.set(key + 700, 0) }
   return [seen, [...map]];`,
]);

likeNode('NaNs with a payload', [
  `const bits = new BigUint64Array(32), doubles = new Float64Array(bits.buffer);
   bits.forEach((_, i) => (bits[i] = ((0xffe0n + BigInt(i)) << 48n) | 0x1234n));
   const view = new DataView(bits.buffer), singles = new Float32Array(new Int32Array([-1]).buffer);
   return [...doubles, view.getFloat64(248, true), singles[0], -doubles[31], Infinity - Infinity, -0,
     5e-324, -Number.MAX_VALUE, -Infinity].map((value) => [typeof value, String(value), 1 / value]);`,
]);

likeNode('shapes', [
  `${RANDOM} class Row {} const rows = [];
   for (let i = 0; i < 3000; i++) {
     const row = pick([() => ({}), () => new Row(), () => Object.create(null)])();
     for (let k = random(pick([5, 5, 80])); k > 0; k--) row[random(9) ? 'k' + k : 'j' + random(3)] = k;
     rows.push(row);
     const other = pick(rows), key = 'k' + random(5);
     if (!random(9)) pick([() => delete other[key], () => Object.freeze(other),
       () => Reflect.defineProperty(other, key, { get: () => -1, enumerable: true })])();
   }
   return rows.map((row) => JSON.stringify(row) + (row instanceof Row)).join();`,
]);

likeNode('spreads', [
  `const a = { x: 1, 2: 'two', y: [] }, b = { ...a }, c = { ...a, z: 1, ...{ x: 5 } }, { x, ...rest } = a;
   b.w = 0; delete c.y; a.x = 9;
   class Secret { #hidden = 1; shown = 2; static has = (value) => #hidden in value }
   const mark = Symbol(), odd = { [mark]: 1, get late() { delete this.next; return 1 }, next: 2 };
   const bare = { __proto__: null, ...a }, own = { ...JSON.parse('{"__proto__":1}') };
   return [a, b, c, rest, Secret.has({ ...new Secret() }), { ...new Secret() } instanceof Secret,
     { ...odd }[mark], Object.getPrototypeOf(bare), Object.keys(own), Object.isFrozen({ ...Object.freeze(b) })];`,
]);

likeNode('fields', [
  `const { 0: first, 5: none, length } = 'ab', { 1: second } = [7, 8], long = 'x'.repeat(9000) + 'y';
   Object.defineProperty(String.prototype, 'kind', { get() { 'use strict'; return typeof this } });
   Object.defineProperty(Object.prototype, 'everywhere', { value: 1 });
   return [first, none, length, second, long.length, long[9000], long[3], 'a'.kind, long.kind, 'a'.everywhere,
     [].everywhere, 'é€'[1], 'ab'[-1], Array(2 ** 32 - 1).length, Object.create([1, 2]).length];`,
]);

likeNode('comparisons', [
  `const values = [0, -0, 1, 1.5, -1, NaN, Infinity, 2 ** 53, 2 ** 63, 7 * 2 ** 40, '', 'a', 'ab', 'ac', '€', '1', null, undefined, true];
   return values.map((a) => values.map((b) => [a < b, a <= b ? 1 : 0, a > b, a >= b ? 1 : 0, a == b, a != b ? 1 : 0,
     a === b ? 1 : 0, a !== b, a % b]));`,
]);

likeNode('variables before their declaration', [
  `const names = [() => { i++; let i }, () => { --i; let i }, () => { s += 'a'; let s }, () => { n = 1; let n },
     () => { const k = 1; k++ }].map((run) => { try { run() } catch (error) { return error.name } });
   let big = 2 ** 31 - 1, text = '5', wide = 1n;
   big++; text--; ++wide;
   return [names, big, text, wide];`,
]);

likeNode('iteration of arrays', [
  `const seen = [], items = [1, , 3];
   for (const item of items) { seen.push(item); if (items.length < 6) items.push(0) }
   for (const item of items) { seen.push(item); items.length = 2 }
   for (const item of items) { seen.push(item); items[4] ??= 'far' }
   const [a, b = 'none', ...rest] = [1, undefined, 3, 4], [c, , d] = [5];
   const find = () => { for (const x of [1, 2]) for (const y of [3, 4]) try { return x + y } finally { seen.push('left') } };
   try { for (const [x] of [[1], null]) seen.push(x) } catch { seen.push('threw') }
   function* all() { yield* [1, 2] }
   for (const x of [1, 2]) seen.push(await x);
   return [find(), seen, a, b, rest, c, d, [...all()], [...[1, , 2]]];`,
]);

likeNode('changed built-ins', [
  `Array.prototype[Symbol.iterator] = function* () { yield 'mine' };
   const [a] = [1]; let b; for (b of [1]); return a + b + [...[1]][0];`,
  `const proto = Object.getPrototypeOf([].values()); let closed = 0;
   proto.return = () => (closed++, {});
   const [a] = [1, 2]; for (const b of [1, 2]) break;
   delete proto.return; proto.next = () => ({ done: true });
   const [c] = [1]; return String(c) + closed;`,
  `const calls = [], { exec } = RegExp.prototype;
   RegExp.prototype.exec = function (text) { calls.push(text); return exec.call(this, text) };
   return [/a/.test('a'), 'a,b'.split(/,/), 'aa'.replace(/a/g, 'b'), calls];`,
  `Object.defineProperty(RegExp.prototype, 'global', { get: () => false }); return /a/gi.flags`,
]);

likeNode('queues', [
  `${RANDOM} const queue = [], taken = [];
   for (let i = 0; i < 20000; i++) {
     pick([() => queue.push(i, { i }), () => (queue[queue.length] = i), () => taken.push(queue.shift()),
       () => taken.push(queue.shift()), () => random(9) || queue.unshift(i), () => random(9) || queue.pop(),
       () => random(50) || queue.splice(1, 2, i), () => random(500) || (queue.length >>= 1)])();
   }
   queue.shift(); delete queue[1]; queue.shift();
   return [queue, taken];`,
]);

likeNode('bulk operations', [
  `${RANDOM} let items = [{}, 'a', 1];
   const some = () => Array.from({ length: random(5) }, () => pick([{ n: random(9) }, 'ab' + random(3), random(4), 0.5 * 2]));
   const found = Array.from({ length: 3000 }, () => {
     const at = random(items.length + 2), to = random(items.length + 2);
     pick([() => items.splice(at, random(3), ...some()), () => items.unshift(...some()), () => items.copyWithin(at, to, to + 4),
       () => (items = items.concat(some(), 1, [])), () => (items = [...items.slice(random(3)), ...some()]),
       () => random(9) || (items = items.slice(at, to)), () => random(40) || items.length++])();
     return [items.indexOf('ab1'), items.includes(1), items.indexOf(items[at]), JSON.stringify(items.slice(at, at + 5))].join();
   });
   const rows = [{ b: 1, a: [2] }, { b: 1, 7: 2, 4294967294: 3 }, { [Symbol()]: 1, c: 2 }, {}];
   return [found, rows.map((row) => [Object.keys(row), Object.values(row), Object.entries(row), Reflect.ownKeys(row).length])];`,
]);

likeNode('short strings', [
  `const texts = ['', 'a', 'ab', 'aab', 'b€a', '€', 'é'], places = [undefined, -1, 1, 3, 9];
   return texts.map((text) => texts.map((part) => places.map((at) =>
     [text.includes(part, at), text.indexOf(part, at), text.startsWith(part, at), text.endsWith(part, at), text.normalize('NFD')].join())));`,
  `let text = 'ab' + 1, outer = 'q' + 2; const kept = [], add = () => (outer += 'r', outer += 3);
   for (let i = 0; i < 300; i++) { if (i % 7 === 0) kept.push(text, outer, { [text]: 1 }); text += i % 50 ? 'x' : i; add() }
   let twice = 'a' + 1; twice += twice; let one = 'xyz'[0]; one += 'w';
   return [kept, text + '€', twice, one, 'xyz'[0], Symbol('xy'[0]).description, { x: 1 }['xy'[0]],
     'Az@[\`{ßÿİ'.toUpperCase(), 'Az@[\`{ÀÿΣ'.toLowerCase(), 'a'.padEnd(4, 'é').padStart(6, '€')];`,
]);

likeNode('long strings', [
  `${RANDOM} let text = '', sum = 0;
   for (let i = 0; i < 4000; i++) {
     const piece = String(i).repeat(random(400));
     text = pick([() => text + piece, () => piece + text, () => text.concat(piece, i), () => \`\${text}\${piece}é\`])();
     if (!random(500)) sum += text[random(text.length)].charCodeAt(0);
   }
   for (let i = 0; i < text.length; i += 97) sum = (sum * 31 + text.charCodeAt(i)) | 0;
   return [text.length, sum, { [text]: 1 }[text]];`,
]);

likeNode('decimals', [
  `${RANDOM} const digits = (n) => Array.from({ length: n }, () => random(10)).join('');
   const texts = Array.from({ length: 4000 }, () => pick(['', '-']) + Number(digits(random(17))) + '.' + '0'.repeat(random(7)) + digits(1 + random(12)));
   texts.push('-0', '0.1', '999999999999999', '999999999999999.9', '0.00001', '0.000001', '1e-7', '1e21');
   return texts.map((text) => [String(+text), JSON.parse(text), parseFloat(text + 'px'), String(text / 3)]);`,
]);

likeNode('JSON', [
  String.raw`const data = { 'k"\n': ['', 'é', '€\u0001\\', '\ud83d', '🙂x', { toJSON: (key) => typeof key + key }], 1: [[]] };
   const text = JSON.stringify(data, null, 1);
   return [text, JSON.parse(text), JSON.stringify([5], (key, value) => (key ? [typeof key] + key : value))];`,
]);

likeNode('patterns', [
  String.raw`${RANDOM}
   const atom = (depth) => depth && !random(4) ? pick(['(', '(?:']) + sequence(depth - 1) + pick(['', '|' + sequence(0)]) + ')'
     : pick(['a', 'b', 'A', '[a-b]', 'é', '.', '\\s', '\\S', '\\w', '[^a]', '[^]', '€', ',']);
   const term = (depth) => random(7) ? atom(depth) + pick(['', '', '*', '+', '?', '*?', '+?', '{2}', '{1,}'])
     : pick(['^', '$', '\\b', '(?=a*b)', '(?!\\w+,)', '(?<=a+)']);
   const sequence = (depth) => Array.from({ length: 1 + random(3) }, () => term(depth)).join('');
   return Array.from({ length: 3000 }, () => {
     const pattern = new RegExp(sequence(1) + pick(['', '', '|' + sequence(0)]), pick(['', '', 'g', 'g', 'gm', 'gi', 'y', 'gu', 'iu', 'gy', 's']));
     const text = Array.from({ length: random(14) }, () => pick(['a', 'a', 'b', ' ', ',', '\n', 'A', pick(['a', 'É', '€'])])).join('');
     return JSON.stringify([String(pattern), text, text.match(pattern), text.split(pattern), text.replace(pattern, '-'), pattern.test(text)]);
   });`,
  `return ['a🙂b'.split(/(?:)/u), 'a🙂b'.split(/(?:)/), /^.*(.)$/u.exec('a🙂')[1], '🙂🙂'.replace(/(?:)/gu, '-')]`,
]);

likeNode('structuredClone', [
  `const shared = { n: [1] }, data = { a: shared, list: [shared, 'x', 5n, undefined], 3: null };
   data.self = data;
   const copy = structuredClone(data);
   copy.a.n.push(2); copy.more = 1;
   const others = structuredClone([{ at: new Date(0) }, [1, , 2], Object.assign([1], { x: 1 }), { get y() { return 1 } }]);
   const refused = [{ s: Symbol() }, [() => {}]].map((value) => { try { structuredClone(value) } catch (error) { return error.name } });
   return [data, copy, copy.a === copy.list[0], copy.self === copy, others.map(Object.entries), refused];`,
]);

likeNode('symbols as weak keys', [
  `const map = new WeakMap(), keys = [Symbol(), Symbol(''), Symbol('seven 7'), Symbol('€€€€'), Symbol.iterator];
   keys.forEach((key, i) => map.set(key, i));
   for (let i = 0; i < 100; i++) map.set(Symbol('k'.repeat(i)), i);
   return keys.map((key) => [map.get(key), key.description, new WeakRef(key).deref() === key]);`,
]);

likeNode('large functions', [
  `const many = Array.from({ length: 60 }, (_, i) => \`let v\${i} = \${i};\`).join('');
   const bodies = ['{ let inner = 1 } return typeof inner', '{ let v3 = 0; v4 += v3 } return [v3, v4]',
     'var w = 1; return (() => w + v9 + p)()', 'with ({ v1: "with" }) return [v1, v2]', 'const c = 1; c = 2',
     'let v7', '{ var v8 }', 'return eval("v5") + q()', 'return late; let late', '{ function f() {} } return typeof f'];
   return bodies.map((body) => {
     try { return new Function('p = 2', 'q = () => typeof v1', many + body)() } catch (error) { return error.name }
   });`,
]);

test('logging an iterator leaves it as it was', async (t) => {
  const { run } = await openRunner(t);
  const { value, logs } = await run(`const map = new Map([['a', 1], ['b', 2]]), keys = map.keys();
    keys.next(); console.log(keys); map.set('c', 3); [...keys]`);
  assert.deepEqual(value, ['b', 'c']);
  assert.match(JSON.stringify(logs), /\[Map Iterator\] \{ 'b' \}/);
});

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
