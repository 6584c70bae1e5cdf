// `hutch.result`: the whole of a value that a reply had to cut, and the values of stored runs.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { callsOf, serveShop } from '../serve/support.mjs';
import { Scratch } from '../support/hutch.mjs';
import { allText, connect } from './client.mjs';

const idIn = (reply) => /hutch\.result\("(\w+)"\)/.exec(allText(reply))[1];

test('a reply that is cut names its run and the shape, and a later program gets it all', async (t) => {
  const { execute, client } = await connect(t, new Scratch(t));
  const rows = await execute(`return { n: 2n ** 64n,
    rows: Array.from({ length: 5e4 }, (_, id) => ({ id, tags: ['a'] })) }`);
  assert.match(
    allText(rows),
    /\{n: number, rows: Array\(50000\) of \{id: number, tags: Array\(1\)\}\}/,
  );
  const last = `const { n, rows } = await hutch.result('${idIn(rows)}'); [n, rows.at(-1).id]`;
  assert.equal(allText(await execute(last)), '[18446744073709551616,49999]');

  const text = await execute('"é".repeat(1e5)');
  assert.match(allText(text), /a string of 100000 characters/);
  assert.equal(allText(await execute(`(await hutch.result('${idIn(text)}')).length`)), '100000');

  const logs = allText(await execute('console.log("x".repeat(5e4)); return 1'));
  assert.match(logs, /reply of run [0-9a-f]{20} was cut/);
  assert.doesNotMatch(logs, /hutch\.result/);
  assert.match(JSON.stringify(await client.listTools()), /hutch\.result/);
});

test('past the budget the oldest value goes, and the error says so', async (t) => {
  const { execute } = await connect(t, new Scratch(t));
  const ids = [];
  for (let i = 0; i < 3; i++) ids.push(idIn(await execute('"x".repeat(25e6)')));
  const lengthOf = async (id) => allText(await execute(`(await hutch.result('${id}')).length`));
  assert.match(await lengthOf(ids[0]), /^ResultUnavailable: .*no longer kept.*60 minutes.*64 MiB/);
  assert.equal(await lengthOf(ids[1]), '25000000');
  assert.match(await lengthOf('nonsense'), /^TypeError: hutch.result takes a run's id/);
});

test("a tenant gets its own kept and stored values, with no call made again, and no other's", async (t) => {
  const { shop, agent, stranger } = await serveShop(t);
  const gateway = await connect(t, undefined, { url: `${agent.url}/mcp`, token: agent.token });
  const cut = idIn(await gateway.execute('Array(9999).fill(await shop.list())'));
  const stored = await agent.run('[await shop.list()]', { keep: true });
  const failed = await agent.run('null.x', { keep: true });
  const first = (client, id) => client.run(`(await hutch.result('${id}'))[0]`);

  const never = (await first(stranger, '0'.repeat(20))).error.message;
  for (const id of [cut, stored.runId]) {
    assert.deepEqual((await first(agent, id)).value, { secretField: 1 });
    assert.equal((await first(stranger, id)).error.message, never.replace('0'.repeat(20), id));
  }
  assert.equal(callsOf(shop, 'list').length, 2);
  assert.match((await first(agent, failed.runId)).error.message, /no value: its status is error/);
});

test('a session that has read a kept value needs it no longer', async (t) => {
  const scratch = new Scratch(t);
  const before = await connect(t, scratch);
  const id = idIn(await before.execute('Array(5e4).fill(1)'));
  await before.call('execute', { session: 'a', code: `const ones = await hutch.result('${id}')` });
  await before.client.close();
  const after = await connect(t, scratch);
  assert.equal(
    allText(await after.call('execute', { session: 'a', code: 'ones.length' })),
    '50000',
  );
});
