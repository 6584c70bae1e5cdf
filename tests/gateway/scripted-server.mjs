// A stdio server for what no SDK does: `node scripted-server.mjs ERA LOG`. In the modern era its tools
// are tasks of the extension. In the legacy era they ask questions, and its resources come in pages.
import fs from 'node:fs';
import { createInterface } from 'node:readline';

const [era, log] = process.argv.slice(2);
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const text = (value) => ({ content: [{ type: 'text', text: JSON.stringify(value) }] });
const question = {
  method: 'elicitation/create',
  params: { message: 'Sure?', requestedSchema: { type: 'object', properties: {} } },
};
const capabilities = { tools: {}, resources: {}, prompts: {} };
const tools = ['asks', 'nags', 'fails', 'endless', 'forgotten'].map((name) => ({
  name,
  inputSchema: { type: 'object' },
  annotations: { readOnlyHint: true },
}));
let open, responses;
let polls = 0;
const prompts = [];

function task(taskId) {
  if (taskId === 'fails') return { status: 'failed', error: { code: -32603, message: 'no luck' } };
  if (taskId === 'endless') return { status: 'working' };
  // The first poll after the answer still shows the question.
  if (!responses || polls++ === 0) return { status: 'input_required', inputRequests: { question } };
  return { status: 'completed', result: text(responses) };
}

const page = (name, nextCursor) => ({ resources: [{ name, uri: `mock://${name}` }], nextCursor });
const pages = {
  two: (cursor) => (cursor === undefined ? page('a', '') : page('b')),
  numbered: (cursor = 0) => page(`${cursor}`, cursor < 2 ? cursor + 1 : undefined),
  circular: (cursor = 'start') => page(cursor, cursor === 'a' ? 'b' : 'a'),
  endless: (cursor = '') => page('x', `${Number(cursor) + 1}`),
};

const methods = {
  initialize: () => ({ protocolVersion: '2025-06-18', capabilities }),
  'server/discover': () => ({ supportedVersions: ['2026-07-28'], capabilities }),
  'tools/list': () => ({ tools }),
  'tools/call'({ name }, id) {
    if (era === 'modern')
      return { resultType: 'task', taskId: name, status: 'working', pollIntervalMs: 1 };
    open = { name, id };
    send({ id: 'question', ...question });
  },
  'tasks/get'({ taskId }, id) {
    if (taskId !== 'forgotten') return { taskId, pollIntervalMs: 1, ...task(taskId) };
    send({ id, error: { code: -32602, message: 'no such task' } });
  },
  'tasks/update': ({ inputResponses }) => ((responses = inputResponses), {}),
  'prompts/list': () => ({ prompts }),
  'prompts/get'({ name }) {
    prompts.push({ name });
    send({ method: 'notifications/prompts/list_changed' });
    return { messages: [] };
  },
  'resources/list': ({ cursor }) => pages[process.env.PAGES ?? 'two'](cursor),
  'resources/read': ({ uri }) => ({ contents: [uri, 'more'].map((text) => ({ uri, text })) }),
};

createInterface({ input: process.stdin }).on('line', (line) => {
  fs.appendFileSync(log, `${line}\n`);
  const { id, method, params, result, error } = JSON.parse(line);
  if (id === 'question' && open.name === 'nags') send({ id: 'question', ...question });
  else if (id === 'question') send({ id: open.id, result: text(result ?? error) });
  else if (id !== undefined && !methods[method]) send({ id, error: { code: -32601, message: '' } });
  else if (id !== undefined) {
    const answer = methods[method](params, id);
    if (answer) send({ id, result: answer });
  }
});
