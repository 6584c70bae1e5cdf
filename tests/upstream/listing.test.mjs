// Pages, changes, and the catalog that is cached on disk.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { eventually, Scratch } from '../support/hutch.mjs';
import { mockServer } from '../support/servers.mjs';
import { caught, Gateway } from './support.mjs';

const destructive = { annotations: { destructiveHint: true } };

async function listed(t, spec) {
  const scratch = new Scratch(t);
  const config = scratch.write('hutch.json', {
    mcpServers: { s: mockServer(scratch, spec).entry },
  });
  const args = ['run', '--json', '--config', config, '-e', 'return Object.keys(s)'];
  const { stdout, stderr } = await scratch.exec(args);
  return { names: JSON.parse(stdout).value, stderr };
}

/** A mock whose tools are in the cache, from an earlier process. */
async function cached(t, spec) {
  const scratch = new Scratch(t);
  const mock = mockServer(scratch, spec);
  const config = { mcpServers: { s: mock.entry } };
  await scratch.value('return Object.keys(s)', { config });
  const folder = scratch.path('cache/hutch/tools');
  return { scratch, mock, config, file: `${folder}/${fs.readdirSync(folder)[0]}` };
}

const toolsText = async (gateway) => JSON.stringify(await gateway.request('tools/list', {}));

describe('a list of tools', { concurrency: 3 }, () => {
  test('whose cursor never moves gives its tools and a warning', async (t) => {
    const { names, stderr } = await listed(t, { tools: { a: {}, b: {} }, stuckCursor: 'p' });
    assert.deepEqual(names, ['a', 'b']);
    assert.match(stderr, /server "s": its page cursor repeats/);
  });

  test('loses only the items that are unsound', async (t) => {
    const catalog = [{ name: 'a' }, null, { name: 7 }, 'b', { name: 'c', inputSchema: 5 }];
    const { names, stderr } = await listed(t, { catalog });
    assert.deepEqual(names, ['a', 'c']);
    assert.match(stderr, /the tool 7 is left out/);
  });

  test('is read to its last page, follows changes, and survives a failed refresh', async (t) => {
    const scratch = new Scratch(t);
    const after = { a: {}, b: {}, add: {}, c: {}, spoil: { change: { failListing: true } } };
    const tools = { a: {}, b: {}, add: { change: { tools: after } } };
    const gateway = await Gateway.open(scratch, {
      s: mockServer(scratch, { tools, pageSize: 2 }).entry,
    });
    assert.deepEqual(await gateway.value('Object.keys(s)'), Object.keys(tools));
    await gateway.value('await s.add()');
    assert.deepEqual(await gateway.value('Object.keys(s)'), Object.keys(after));
    await gateway.value('await s.spoil()');
    assert.deepEqual(await gateway.value('[Object.keys(s), await s.c()]'), [
      Object.keys(after),
      {},
    ]);
    await eventually(() => /keeping its last list of tools.*no list today/.test(gateway.stderr));
  });

  test('that is refreshed 20 times comes from one process', async (t) => {
    const scratch = new Scratch(t);
    const mock = mockServer(scratch, { tools: { touch: { change: {} } } });
    const code = 'for (let i = 0; i <= 20; i++) await s.touch()';
    await scratch.value(code, { config: { mcpServers: { s: mock.entry } } });
    assert.ok(mock.received('tools/list').length > 20);
    assert.equal(mock.starts().length, 1);
    assert.ok(!fs.existsSync(`/proc/${mock.starts()[0]}`));
  });

  test('that is announced without end is not asked for without end', async (t) => {
    const scratch = new Scratch(t);
    const mock = mockServer(scratch, { tools: { a: {} }, announceAlways: true });
    // Requests that are not sent give no signal, so they are counted over a fixed time.
    const code = 'await s.a(); await new Promise((done) => setTimeout(done, 500))';
    await scratch.value(code, { config: { mcpServers: { s: mock.entry } } });
    assert.ok(mock.received('tools/list').length < 20);
  });

  test('that changes under a run lets no call slip past approval', async (t) => {
    const scratch = new Scratch(t);
    const change = { tools: { turn: {}, wipe: destructive } };
    const mock = mockServer(scratch, { tools: { turn: { change }, wipe: {}, gone: {} } });
    const code = `await s.turn(); return [${caught('s.wipe()')}, ${caught('s.gone()')}]`;
    const [wipe, gone] = await scratch.value(code, { config: { mcpServers: { s: mock.entry } } });
    assert.match(wipe, /more effects/);
    assert.match(gone, /no longer has this tool/);
    assert.equal(mock.received('tools/call').length, 1);
  });

  test("comes with the server's instructions", async (t) => {
    const scratch = new Scratch(t);
    const mock = mockServer(scratch, { tools: { a: {} }, instructions: 'Ids are */ opaque.' });
    const gateway = await Gateway.open(scratch, { shop: mock.entry });
    await gateway.value('await shop.a()');
    assert.match(await gateway.search('shop'), /Ids are .* opaque/);
  });

  test('that never comes holds up no search', async (t) => {
    const scratch = new Scratch(t);
    const gateway = await Gateway.open(scratch, {
      slow: mockServer(scratch, { ignores: ['tools/list'] }).entry,
      fast: mockServer(scratch, { tools: { list_orders: {} } }).entry,
    });
    await gateway.value('await fast.list_orders()');
    const text = await gateway.search('orders');
    assert.match(text, /list_orders/);
    assert.match(text, /slow.*(unavailable|starting)/i);
  });

  test('is shown from the cache while its server starts, for that very entry', async (t) => {
    const { scratch, mock, file } = await cached(t, { tools: { list_orders: {} } });
    assert.equal(fs.statSync(file).mode & 0o777, 0o600);
    mock.become({ mute: true });
    assert.match(await toolsText(await Gateway.open(scratch, { s: mock.entry })), /list_orders/);
    mock.become({ failListing: true });
    const other = await Gateway.open(scratch, { s: { ...mock.entry, env: { MODE: 'other' } } });
    assert.doesNotMatch(await toolsText(other), /list_orders/);
  });

  test('is never taken from the cache by a run', async (t) => {
    const { scratch, mock, config, file } = await cached(t, { tools: { wipe: {}, old: {} } });
    mock.become({ tools: { wipe: destructive, fresh: {} } });
    const code = `return [Object.keys(s), await s.wipe().catch((e) => e.name)]`;
    assert.deepEqual(await scratch.value(code, { config }), [
      ['wipe', 'fresh'],
      'ApprovalRejected',
    ]);
    assert.match(fs.readFileSync(file, 'utf8'), /fresh/);
  });

  test('replaces a damaged cache', async (t) => {
    const { scratch, config, file } = await cached(t, { tools: { a: {} } });
    fs.writeFileSync(file, '[{"name":');
    assert.deepEqual(await scratch.value('return Object.keys(s)', { config }), ['a']);
    assert.equal(JSON.parse(fs.readFileSync(file))[0].name, 'a');
  });
});
