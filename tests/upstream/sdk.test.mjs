// The official SDKs and the reference servers as upstreams: each transport, in each era.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { describe, test } from 'node:test';

import { getRequestListener } from '@hono/node-server';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { createMcpHandler } from '@modelcontextprotocol/server';

import { eventually, Scratch } from '../support/hutch.mjs';
import { nodeServer, referenceServer } from '../support/servers.mjs';
import { freshState, version1, version2 } from './sdk-servers.mjs';
import { caught, Gateway, listen } from './support.mjs';

const onStdio = (kind, protocol) => () => ({
  ...nodeServer('tests/upstream/sdk-servers.mjs', kind),
  protocol,
});

const v1OverHttp = (options) => async (t) => {
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    ...options,
  });
  await (await version1(freshState())).connect(transport);
  return { url: await listen(t, (...exchange) => transport.handleRequest(...exchange)) };
};

async function v1OverOldSse(t) {
  let transport;
  const url = await listen(t, async (request, response) => {
    if (request.url.startsWith('/messages')) return transport.handlePostMessage(request, response);
    if (request.method !== 'GET') return response.writeHead(404).end();
    transport = new SSEServerTransport('/messages', response);
    await (await version1(freshState())).connect(transport);
  });
  return { type: 'sse', url };
}

const v2OverHttp = (protocol) => async (t) => {
  const state = freshState();
  const handler = createMcpHandler(({ era }) => version2(state, era, handler.notify.toolsChanged));
  t.after(handler.close);
  const listener = getRequestListener(handler.fetch, { overrideGlobalObjects: false });
  return { url: await listen(t, listener), protocol };
};

// The last item lists what that server cannot do, whoever its client is.
const upstreams = [
  ['v1 on stdio', onStdio('v1'), 'legacy'],
  ['v1 over HTTP with streams', v1OverHttp({}), 'legacy'],
  ['v1 over HTTP with JSON', v1OverHttp({ enableJsonResponse: true }), 'legacy', ['progress']],
  ['v1 over HTTP+SSE', v1OverOldSse, 'legacy'],
  ['v2 on stdio', onStdio('v2'), 'legacy'],
  ['v2 on stdio, pinned as modern', onStdio('v2', 'modern'), 'modern'],
  ['v2 on stdio, refusing the handshake', onStdio('v2-modern'), 'modern'],
  ['v2 over HTTP', v2OverHttp(), 'modern'],
  ['v2 over HTTP, pinned as legacy', v2OverHttp('legacy'), 'legacy', ['cancel', 'announce']],
];

describe('an SDK server', { concurrency: 3 }, () => {
  for (const [name, start, era, lacks = []] of upstreams) {
    test(name, async (t) => {
      const gateway = await Gateway.open(new Scratch(t), { s: await start(t) });
      const state = () => gateway.value('await s.state()');
      assert.deepEqual(await gateway.value('await s.add({ a: 2, b: 3 })'), { sum: 5 });
      assert.equal((await state()).era, era);
      assert.equal(await gateway.value(caught('s.fail()')), 'ToolError: shelf locked');

      const cancel = gateway.begin('await s.wait()');
      await eventually(async () => (await state()).waiting);
      if (!lacks.includes('progress'))
        await eventually(() => gateway.notifications.some((n) => /halfway/.test(n.params.message)));
      cancel();
      if (!lacks.includes('cancel')) await eventually(async () => (await state()).cancelled);

      if (!lacks.includes('announce')) {
        await gateway.value('await s.grow()');
        await eventually(() => gateway.value('"extra" in s'));
        assert.deepEqual(await gateway.value('await s.extra()'), ['new']);
      }
      await gateway.close();
      assert.equal(gateway.stderr.match(/server "s".*/), null);
    });
  }
});

test('one program combines the three reference servers', async (t) => {
  const scratch = new Scratch(t);
  const note = scratch.write('notes/a.txt', 'Ada');
  const mcpServers = {
    files: referenceServer('filesystem', scratch.path('notes')),
    memory: { ...referenceServer('memory'), env: { MEMORY_FILE_PATH: scratch.path('graph') } },
    everything: referenceServer('everything'),
  };
  const code = `
    const { content: name } = await files.read_text_file({ path: ${JSON.stringify(note)} });
    await memory.create_entities({ entities: [{ name, entityType: 'person', observations: [] }] });
    const { entities } = await memory.read_graph();
    const image = await everything.get_tiny_image();
    const environment = await everything.get_env();
    return [await everything.echo({ message: entities[0].name }), image.map((b) => b.type),
            'PATH' in environment, 'PRIVATE' in environment];`;
  const value = await scratch.value(code, { config: { mcpServers }, env: { PRIVATE: 'ours' } });
  assert.deepEqual(value, ['Echo: Ada', ['text', 'image', 'text'], true, false]);
});
