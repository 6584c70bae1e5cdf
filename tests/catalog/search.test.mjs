// `hutch search`, and `hutch.search` in a program.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import path from 'node:path';
import { test } from 'node:test';
import { promisify } from 'node:util';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

import { root, Scratch } from '../support/hutch.mjs';
import { mockServer, referenceServer } from '../support/servers.mjs';

const choice = (...values) => ({ properties: { method: { enum: values } } });
const catalog = [
  { name: 'listOpenInvoices', description: 'Unpaid bills.' },
  {
    name: 'send-invoice',
    annotations: { destructiveHint: false, openWorldHint: false },
    description: `Mails a bill. ${'It is sent at once. '.repeat(30)}The end.`,
  },
  { name: 'parseHTTPHeaders' },
  { name: 'shorten_URLs' },
  { name: 'delete_company' },
  { name: 'get_company' },
  { name: 'manage', inputSchema: choice('freeze_card', 'order_card') },
  { name: 'tenki', description: '天気予報を取得します' },
  { name: 'menu', description: 'Le café du jour' },
];

test('a query finds its tool however the words are spelt', async (t) => {
  const scratch = new Scratch(t);
  const file = scratch.write('tools.json', { tools: catalog });
  const search = async (...args) =>
    (await scratch.exec(['search', '--tools', file, ...args])).stdout;
  for (const [query, name] of Object.entries({
    'open invoice': 'listOpenInvoices',
    'sending invoices': 'send-invoice',
    'http header': 'parseHTTPHeaders',
    url: 'shorten_URLs',
    'remove companies': 'delete_company',
    'show the organization': 'get_company',
    'freeze a card': 'manage',
    天気: 'tenki',
    CAFE: 'menu',
    shortn: 'shorten_URLs',
    'sdk.tools.send_invoice()': 'send-invoice',
  })) {
    assert.equal(JSON.parse(await search('--json', query))[0]?.name, name, query);
  }

  assert.deepEqual(JSON.parse(await search('--json', '--limit', '1', 'unpaid', 'invoice')), [
    { name: 'listOpenInvoices', fn: 'tools.listOpenInvoices', description: 'Unpaid bills.' },
  ]);
  assert.equal(await search('--json', 'zebra'), '[]\n');
  assert.match(await search('zebra'), /No function matches/);
  assert.doesNotMatch(await search('mail a bill'), /The end/);
  assert.match(await search('send-invoice'), /The end\. \*\/\s+send_invoice\([^\n]*\n {2}\};/);
});

test('tasks in plain words find the tools of the reference servers', async (t) => {
  const scratch = new Scratch(t);
  for (const [name, ...args] of [['filesystem', scratch.dir], ['everything']]) {
    const client = new Client({ name: 'test', version: '1' });
    await client.connect(
      new StdioClientTransport({ ...referenceServer(name, ...args), stderr: 'ignore' }),
    );
    const file = scratch.write(`${name}.json`, await client.listTools());
    await client.close();
    const script = path.join(root, 'bench/search/recall.mjs');
    const { stdout } = await promisify(execFile)(process.execPath, [script, file]);
    assert.ok(Number(/top-5 \d+ \((\d+)%/.exec(stdout)[1]) >= 90, stdout);
  }
});

test('a program can search and describe what it may call, with or without await', async (t) => {
  const scratch = new Scratch(t);
  const { entry } = mockServer(scratch, { catalog });
  const config = {
    mcpServers: { crm: entry, 'old-crm': entry },
    approval: { deny: ['*.delete_*'] },
  };
  const value = await scratch.value(
    `Object.keys(crm), Object.keys(old_crm);
     const failure = await (async () => hutch.search())().catch((error) => error.name);
     return [hutch.search('old company').map((m) => m.fn), await hutch.search('company', 1),
       hutch.describe('crm.manage'), await hutch.describe('crm.delete_company'), failure];`,
    { config },
  );
  assert.equal(value[0][0], 'old_crm.get_company');
  assert.doesNotMatch(value[0].join() + value[3], /delete/);
  assert.deepEqual(value[1], [{ name: 'get_company', fn: 'crm.get_company', description: '' }]);
  assert.match(value[2], /manage\(input\?: \{\s+method\?: "freeze_card" \| "order_card";/);
  assert.equal(value[4], 'TypeError');
});
