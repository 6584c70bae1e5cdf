// Each job is a program, what its one host function `orders.list` answers, and the right value.

function makeOrders(count) {
  return Array.from({ length: count }, (_, i) => ({
    id: i + 1,
    customer: `customer-${(i * 7919) % 250}`,
    status: ['open', 'shipped', 'open', 'cancelled'][i % 4],
    total: ((i * 3571) % 50000) / 100,
    placed: `2026-${String(1 + (i % 12)).padStart(2, '0')}-15T09:30:00Z`,
    rush: i % 9 === 0,
  }));
}

const small = `
  const rows = await orders.list({ limit: 4 });
  const open = rows.filter((row) => row.status === 'open');
  return { count: open.length, ids: open.map((row) => row.id) };`;

const group = `
  const totals = new Map();
  for (const row of await orders.list({})) {
    totals.set(row.customer, (totals.get(row.customer) ?? 0) + Math.round(row.total * 100));
  }
  return [...totals].sort((a, b) => b[1] - a[1] || (a[0] < b[0] ? -1 : 1)).slice(0, 5);`;

const definitions = {
  small: { rows: 4, code: small },
  calls: {
    rows: 1,
    code: `
      let sum = 0;
      for (let page = 0; page < 200; page++) sum += (await orders.list({ page }))[0].id;
      return sum;`,
  },
  group: { rows: 9000, code: group },
  groupTen: { rows: 90000, code: group },
  compute: {
    rows: 0,
    code: `
      let primes = 0;
      for (let n = 2; n < 100000; n++) {
        let prime = true;
        for (let d = 2; d * d <= n && prime; d++) prime = n % d !== 0;
        if (prime) primes++;
      }
      return primes;`,
  },
  typescript: {
    rows: 4,
    plain: small,
    code: `
      interface Order { id: number; status: string }
      const rows: Order[] = await orders.list({ limit: 4 });
      const open = rows.filter((row: Order): boolean => row.status === 'open');
      return { count: open.length, ids: open.map((row) => row.id as number) };`,
  },
  url: { rows: 0, code: `return new URL('../c?x=1#top', 'https://example.com/a/b/').href;` },
  intl: {
    rows: 0,
    code: `return new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD' }).format(1234.5);`,
  },
};

const AsyncFunction = (async () => {}).constructor;

/** `{ code, answer, expected }`, where `expected` is the JSON of what Node computes. */
export async function loadJob(name) {
  const { rows, code, plain = code } = definitions[name];
  const answer = makeOrders(rows);
  const value = await new AsyncFunction('orders', plain)({ list: async () => answer });
  return { code, answer, expected: JSON.stringify(value) };
}
