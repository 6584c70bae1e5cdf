// The same few tools on each official SDK. As a program: `node sdk-servers.mjs v1|v2|v2-modern`.
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

import { z } from 'zod';

import { LOCAL_WRITE as annotations } from '../support/annotations.mjs';

const text = (value) => ({ content: [{ type: 'text', text: JSON.stringify(value) }] });
const reply = (structuredContent) => ({ ...text(structuredContent), structuredContent });

/** What the server has seen. Over HTTP each request may get a new server, so it is kept outside. */
export const freshState = () => ({ waiting: 0, cancelled: 0, grown: false });

function addTools(server, state, { era, shape, context, announce }) {
  const grow = () => server.registerTool('extra', { annotations }, () => text(['new']));
  const numbers = { a: z.number(), b: z.number() };
  const schemas = {
    annotations,
    inputSchema: shape(numbers),
    outputSchema: shape({ sum: z.number() }),
  };
  server.registerTool('add', schemas, ({ a, b }) => reply({ sum: a + b }));
  server.registerTool('state', { annotations }, () => text({ ...state, era }));
  server.registerTool('fail', { annotations }, () => {
    throw new Error('shelf locked');
  });
  server.registerTool('wait', { annotations }, async (extra) => {
    const { signal, progressToken, notify } = context(extra);
    const params = { progressToken, progress: 1, total: 2, message: 'halfway' };
    await notify({ method: 'notifications/progress', params });
    state.waiting++;
    if (!signal.aborted) await once(signal, 'abort');
    state.cancelled++;
    return text([]);
  });
  server.registerTool('grow', { annotations }, () => {
    state.grown = true;
    grow();
    announce?.();
    return text([]);
  });
  if (state.grown) grow();
  return server;
}

export async function version1(state) {
  const { McpServer } = await import('@modelcontextprotocol/sdk/server/mcp.js');
  return addTools(new McpServer({ name: 'v1', version: '1' }), state, {
    era: 'legacy',
    shape: (fields) => fields,
    context: ({ signal, _meta, sendNotification }) => ({
      signal,
      progressToken: _meta.progressToken,
      notify: sendNotification,
    }),
  });
}

export async function version2(state, era, announce) {
  const { McpServer } = await import('@modelcontextprotocol/server');
  return addTools(new McpServer({ name: 'v2', version: '1' }), state, {
    era,
    announce,
    shape: z.object,
    context: ({ mcpReq }) => ({ ...mcpReq, progressToken: mcpReq._meta.progressToken }),
  });
}

async function serveOnStdio(kind) {
  const state = freshState();
  if (kind === 'v1') {
    const { StdioServerTransport } = await import('@modelcontextprotocol/sdk/server/stdio.js');
    return (await version1(state)).connect(new StdioServerTransport());
  }
  const { serveStdio } = await import('@modelcontextprotocol/server/stdio');
  serveStdio(({ era }) => version2(state, era), { legacy: kind === 'v2' ? 'serve' : 'reject' });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await serveOnStdio(process.argv[2]);
