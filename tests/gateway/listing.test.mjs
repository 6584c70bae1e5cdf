// `tools/list` and `search`, with catalogs of every size and servers in every state.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { eventually, Scratch } from '../support/hutch.mjs';
import { mockServer } from '../support/servers.mjs';
import { connect } from './client.mjs';

const description = async (gateway) => (await gateway.client.listTools()).tools[1].description;

/** The gateway, once the namespace `s` has its tools. */
async function serve(t, spec, { mcpServers, ...config } = {}, kind = 'v1') {
  const scratch = new Scratch(t);
  mcpServers = { s: mockServer(scratch, spec).entry, ...mcpServers?.(scratch) };
  const gateway = await connect(t, scratch, { kind, config: { mcpServers, ...config } });
  await gateway.execute('Object.keys(s)');
  return gateway;
}

test('a small catalog is declared in the listing, as the policy has it', async (t) => {
  const inputSchema = { properties: { id: { type: 'integer' } }, required: ['id'] };
  const tools = {
    get: { inputSchema },
    wipe: { annotations: { destructiveHint: true } },
    secret: {},
  };
  const gateway = await serve(t, { tools }, { approval: { deny: ['s.secret'] } });
  const text = await description(gateway);
  assert.match(text, /get\(input: \{\s+id: number;\s+\}\): Promise<unknown>/);
  assert.match(text, /wipe \(Needs approval.\)/);
  assert.doesNotMatch(text + (await gateway.search('secret')), /secret/);
});

test('each text stays within 2,048 characters, and a search under 24,000', async (t) => {
  const catalog = Array.from({ length: 3000 }, (_, i) => ({
    name: `取得_${'長'.repeat(i % 100)}_${i}`,
    description: '"quoted" \u0007 '.repeat(40),
    inputSchema: { properties: { choice: { enum: Array.from({ length: i % 50 }, (_, n) => n) } } },
  }));
  const broken = Array.from({ length: 200 }, (_, i) => [`"broken" ${i}`, { command: '${UNSET}' }]);
  const mcpServers = () => Object.fromEntries(broken);
  const gateway = await serve(t, { catalog }, { mcpServers }, 'modern');
  const listing = await gateway.client.listTools();
  assert.ok(Buffer.byteLength(JSON.stringify(listing)) < 5950);
  for (const text of [gateway.client.getInstructions(), ...listing.tools.map((t) => t.description)])
    assert.ok(text.length <= 2048);
  assert.match(listing.tools[1].description, /\ns \(3000\)/);
  for (const query of ['quoted', 's', '']) {
    const text = await gateway.search(query, 1000);
    assert.ok(Buffer.byteLength(text) <= 24000);
    assert.match(text, query ? /取得/ : /^s \(3000\)/);
  }
});

test('servers that are slow or down hold up no search, and are shown as such', async (t) => {
  const mcpServers = (scratch) => ({
    slow: mockServer(scratch, { mute: true }).entry,
    gone: { command: scratch.path('no-such-program') },
  });
  const gateway = await serve(t, { tools: { list_orders: {} } }, { mcpServers });
  const text = await gateway.search('orders');
  assert.match(text, /list_orders\(/);
  assert.match(text, /slow is unavailable: it is still starting/);
  assert.match(text, /gone is unavailable: .*no-such-program/);
});

test('a remembered catalog is listed while its server is still starting', async (t) => {
  const scratch = new Scratch(t);
  const instructions = '# Shop\n\nKeeps the orders of a shop. Be careful.';
  const mock = mockServer(scratch, { tools: { list_orders: {} }, instructions });
  const config = { mcpServers: { s: mock.entry } };
  const earlier = await connect(t, scratch, { config });
  await eventually(async () => /list_orders/.test(await description(earlier)));
  const cache = scratch.path('cache/hutch/tools');
  await eventually(
    () => fs.existsSync(cache) && fs.readdirSync(cache).some((name) => name.endsWith('.json')),
  );
  await earlier.client.close();

  mock.become({ mute: true });
  // This saves the config again, as an editor does: in a new file under the same name.
  const later = await connect(t, scratch, { config });
  assert.match(await description(later), /list_orders/);
  assert.match(
    later.client.getInstructions(),
    /\ns \(1\): list_orders - Keeps the orders of a shop\.\n/,
  );
  assert.match(await later.search('orders', '1'), /list_orders\(/);
});
