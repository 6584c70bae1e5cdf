// Programs whose time or memory once grew far faster than their data. Each takes well under a second,
// and would pass the default caps many times over if its cost were quadratic, or freed memory were lost.
import assert from 'node:assert/strict';
import test from 'node:test';
import { eachRow, openRunner } from './support.mjs';

async function checkValues(t, rows, caps) {
  const { value } = await openRunner(t, { caps });
  await eachRow(rows, async (code, expected) => assert.equal(await value(code), expected));
}

const repeat = (count, body) => `for (let i = 0; i < ${count}; i++) { ${body} }`;
const appending = (step) => `let s = ''; ${repeat(1e6, step)} s.length`;

test('time grows with the data', (t) =>
  checkValues(t, [
    [appending('s += "x".repeat(60)'), 6e7],
    [appending('s = "0123456789" + s'), 1e7],
    [appending('s = s.concat("01234", 56789)'), 1e7],
    [appending('s = `${s}0123456789`'), 1e7],
    [`let s = 'abcdefghi,'.repeat(1e6); ${repeat(1e6, 's = s.slice(s.indexOf(",") + 1)')} s`, ''],
    [`const ids = new Set(); ${repeat(5e5, 'ids.add(BigInt(i) << 40n)')} ids.size`, 5e5],
    [`const ids = new Set(); ${repeat(5e5, 'ids.add(i * 4096)')} ids.size`, 5e5],
    [`const rows = []; ${repeat(3e5, 'rows.push({ ["k" + i]: i })')} rows.length`, 3e5],
    [`const queue = Array(2e6).fill(0); ${repeat(2e6, 'queue.shift()')} queue.length`, 0],
    [`const list = Array(5e4).fill(0); ${repeat(5e4, 'list.splice(0, 1)')} list.length`, 0],
    [
      'Function(Array.from({ length: 6e4 }, (_, i) => `const v${i} = ${i && `v${i - 1} + 1`};`).join("") + "return v59999")()',
      59999,
    ],
  ]));

test('freed memory serves other sizes', (t) =>
  checkValues(
    t,
    [
      [
        `for (const size of [40, 200, 800, 3200, 4e5, 20]) {
           const texts = [];
           for (let i = 0; i < 2e7 / (size + 40); i++) texts.push(String(i).padEnd(size));
         }
         'done'`,
        'done',
      ],
      [
        `const lists = Array.from({ length: 500 }, () => []);
         ${repeat(4000, 'for (const list of lists) list.push(i)')} lists.length`,
        500,
      ],
      [
        `const text = '123456,name123456,city123,125.25,2026-01-10,3,open,EUR,12\\n'.repeat(37000);
         text.split('\\n').map((line) => line.split(',')).length`,
        37001,
      ],
      ['/^[^"]*$/.test("x".repeat(1e7))', true],
    ],
    { memoryMb: 32 },
  ));

test('garbage cycles are collected beside much live data', (t) => {
  const live = 'const live = Array.from({ length: 24 }, () => new Uint8Array(1e6));';
  const cycle = (pad) => `const a = { pad: ${pad} }; a.self = a;`;
  return checkValues(
    t,
    [
      [`${live} ${repeat(5e5, cycle('[i]'))} live.length`, 24],
      [`${live} ${repeat(200, cycle('"x".repeat(1e6)'))} live.length`, 24],
    ],
    { memoryMb: 32 },
  );
});
