// The other processes of the section on noisy neighbours: the greedy tenant, and an MCP server.
import http from 'node:http';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { request } from './http.mjs';
import { GREEDY_TOKEN } from './serve.mjs';

export const TOOLS = 'serve tools';
const headers = { authorization: `Bearer ${GREEDY_TOKEN}` };
const times = (count, work) => Promise.all(Array.from({ length: count }, work));

/** Reserves and answers each call of one run, and asks for only what is new, as the SDK does. */
export async function answerCalls(post, count) {
  const code = `let sum = 0; for (let i = 0; i < ${count}; i++) sum += await next(i); return sum`;
  let result = await post('/v1/runs', { code, functions: ['next'] });
  for (let calls = 0; result.status === 'pending'; calls++) {
    const path = `/v1/runs/${result.runId}`;
    const { callId } = result.pending[0];
    await post(`${path}/reserve`, { client: 'bench', calls: [callId] });
    result = await post(`${path}/resume`, { results: { [callId]: 1 }, skip: { calls } });
  }
  if (result.value !== count) throw new Error(`a wrong result: ${JSON.stringify(result)}`);
}

/** Resolves when the reply has been read and thrown away, or never if it is not to be read. */
function send(url, body, { reads = true } = {}) {
  return new Promise((resolve, reject) => {
    const onReply = (reply) => reads && reply.resume().on('end', resolve);
    http.request(url, { method: 'POST', headers }, onReply).on('error', reject).end(body);
  });
}

const run = (url, code, options) => send(`${url}/v1/runs`, JSON.stringify({ code }), options);
const LONG_VALUE = 'return "x".repeat(30e6)';
const NAMES = JSON.stringify({ functions: Array.from({ length: 60000 }, (_, n) => `c.f${n}`) });

/** Each is done again and again. */
export const APPETITES = {
  'does nothing': () => new Promise((resolve) => setTimeout(resolve, 1000)),
  'makes 30 calls with 8 MB arguments': (url) =>
    run(
      url,
      'const text = "x".repeat(8e6); for (let i = 0; i < 30; i++) await tools.quick({ text })',
    ),
  'leaves 25 replies of 30 MB unread': (url) =>
    times(25, () => run(url, LONG_VALUE, { reads: false })),
  'reads four results of 30 MB at a time': (url) => times(4, () => run(url, LONG_VALUE)),
  'makes 32 calls that never end': (url) =>
    run(url, 'await Promise.all(Array.from({ length: 32 }, () => tools.stuck()))'),
  'asks for the types of 60,000 functions': (url) => send(`${url}/v1/types`, NAMES),
  'answers 900 calls of its own': (url) =>
    answerCalls(
      async (path, body) => JSON.parse(await request(url + path, JSON.stringify(body), headers)),
      900,
    ),
};

async function serveTools() {
  const tool = (name) => ({
    name,
    inputSchema: { type: 'object' },
    annotations: { readOnlyHint: true },
  });
  for await (const line of createInterface(process.stdin)) {
    const { id, method, params } = JSON.parse(line);
    const result = {
      initialize: { protocolVersion: '2025-06-18', capabilities: { tools: {} }, serverInfo: {} },
      'tools/list': { tools: [tool('quick'), tool('stuck')] },
      'tools/call': { content: [] },
    }[method];
    if (id === undefined || params?.name === 'stuck') continue;
    const error = result ? undefined : { code: -32601, message: 'no such method' };
    console.log(JSON.stringify({ jsonrpc: '2.0', id, result, error }));
  }
}

const [, script, role, url] = process.argv;
if (script === fileURLToPath(import.meta.url)) {
  if (role === TOOLS) await serveTools();
  process.send?.('ready');
  while (role in APPETITES) await APPETITES[role](url);
}
