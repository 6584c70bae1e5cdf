// Each program of programs/*.txt must give in hutch what it gives in Node.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import test from 'node:test';
import { eachRow, openRunner } from './support.mjs';

process.env.TZ = 'UTC';

const AsyncFunction = (async () => {}).constructor;
const folder = new URL('programs/', import.meta.url);

const NAMES = ['Zoë Adler', 'bo chen', 'Émile Roux', 'Ana Ruiz', 'Øystein Dahl', "D'Arcy, Lee"];
const orders = Array.from({ length: 23 }, (_, i) => ({
  id: i + 1,
  customer: NAMES[(i * 5) % NAMES.length],
  status: ['open', 'paid', 'refunded'][(i * i + (i >> 2)) % 3],
  total: ((i * 7919) % 50_000) / 100,
  placed: new Date(Date.UTC(2024, 0, 1 + i * 11, i * 5, i * 7)).toISOString(),
  tags: ['gift', 'rush', 'bulk'].slice(i % 4),
}));

/** New for each run, since `flaky` counts its calls. */
function openShop() {
  let attempts = 0;
  return {
    page: async ({ cursor = 0, limit = 5 } = {}) => ({
      items: orders.slice(cursor, cursor + limit),
      next: cursor + limit < orders.length ? cursor + limit : null,
    }),
    async get({ id }) {
      if (!orders[id - 1]) throw new Error(`no order ${id}`);
      return orders[id - 1];
    },
    async flaky() {
      if (++attempts < 3) throw new Error('429 rate limited');
      return { attempts };
    },
  };
}

/** A file is programs with a blank line between them. */
const files = fs.readdirSync(folder).map((name) => ({
  name,
  programs: fs.readFileSync(new URL(name, folder), 'utf8').trim().split('\n\n'),
}));

test('there are at least 150 programs', () => {
  assert.ok(new Set(files.flatMap(({ programs }) => programs)).size >= 150);
});

for (const { name, programs } of files) {
  test(name, async (t) => {
    const { value } = await openRunner(t, { input: orders, clone: true });
    await eachRow(
      programs.map((code) => [code]),
      async (code) => {
        const inNode = new AsyncFunction('input', 'shop', 'require', code);
        const expected = await inNode(structuredClone(orders), openShop(), createRequire(folder));
        assert.notEqual(expected, undefined);
        const functions = Object.fromEntries(
          Object.entries(openShop()).map(([key, call]) => [`shop.${key}`, call]),
        );
        assert.deepEqual(await value(code, { functions }), structuredClone(expected));
      },
    );
  });
}

// Node 24 itself overflows here, so it cannot give the answer.
test('a recursion as deep as Node 20 allows', async (t) => {
  const { value } = await openRunner(t, { clone: true });
  const code = `const depth = (n) => (n ? 1 + depth(n - 1) : 0);
    return [depth(10000), Math.max(...Array.from({ length: 60000 }, (_, i) => i))];`;
  assert.deepEqual(await value(code), [10000, 59999]);
});
