// What one task costs a model in context, with the reference servers used directly and through hutch.
// Usage: node bench/context/tokens.mjs
// The steps are scripted, as a model that makes no mistake would take them. The servers are real.
import assert from 'node:assert/strict';
import path from 'node:path';

import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { getEncoding } from 'js-tiktoken';

import { program, root, Scratch } from '../../tests/support/hutch.mjs';
import { referenceServer } from '../../tests/support/servers.mjs';

const TASK =
  'Record the version and licence of each installed MCP package in the knowledge graph, and tell ' +
  'me which of them depend on zod.';

const encoding = getEncoding('o200k_base');
const count = (text) => encoding.encode(text).length;
const endings = [];
const scratch = new Scratch({ after: (end) => endings.push(end) });

const serversFor = (graph) => ({
  files: referenceServer('filesystem', path.join(root, 'node_modules/@modelcontextprotocol')),
  memory: { ...referenceServer('memory'), env: { MEMORY_FILE_PATH: scratch.path(graph) } },
  everything: referenceServer('everything'),
});

/** Counts what a model would read and write: definitions, arguments, and the text of results. */
class Conversation {
  tokens = { definitions: 0, calls: 0, results: 0 };
  turns = 0;
  #clients = new Map();

  async connect(server) {
    const client = new Client({ name: 'bench', version: '1' });
    await client.connect(new StdioClientTransport({ ...server, stderr: 'ignore' }));
    endings.unshift(() => client.close());
    for (const { name, description, inputSchema } of (await client.listTools()).tools) {
      this.tokens.definitions += count(JSON.stringify({ name, description, inputSchema }));
      this.#clients.set(name, client);
    }
  }

  async call(name, input) {
    const reply = await this.#clients.get(name).callTool({ name, arguments: input });
    const text = reply.content.map((block) => block.text).join('\n');
    assert.ok(!reply.isError, text);
    this.turns++;
    this.tokens.calls += count(JSON.stringify({ name, input }));
    this.tokens.results += count(text);
    return text;
  }
}

async function directly(talk) {
  for (const server of Object.values(serversFor('direct'))) await talk.connect(server);
  const listing = await talk.call('list_directory', { path: '.' });
  const paths = listing.split('\n').map((line) => `${line.split(' ')[1]}/package.json`);
  const files = (await talk.call('read_multiple_files', { paths })).split('\n---\n');
  const packages = files.map((file) => JSON.parse(file.slice(file.indexOf('{'))));
  const entities = packages.map(({ name, version, license }) => ({
    name,
    entityType: 'package',
    observations: [version, license],
  }));
  await talk.call('create_entities', { entities });
  return packages.filter((p) => p.dependencies?.zod).map((p) => p.name);
}

const CODE = `const { content } = await files.list_directory({ path: '.' });
const packages = await Promise.all(content.split('\\n').map(async (line) => {
  const file = await files.read_text_file({ path: line.split(' ')[1] + '/package.json' });
  return JSON.parse(file.content);
}));
await memory.create_entities({
  entities: packages.map((p) => ({ name: p.name, entityType: 'package', observations: [p.version, p.license] })),
});
return packages.filter((p) => p.dependencies?.zod).map((p) => p.name);`;

async function throughHutch(talk) {
  const config = scratch.write('hutch.json', { mcpServers: serversFor('hutch') });
  await scratch.exec(['types', '--config', config]); // fills the cache, as any earlier use would
  await talk.connect({ command: program, args: ['mcp', '--config', config], env: scratch.env });
  for (const name of ['list_directory', 'read_text_file', 'create_entities']) {
    assert.ok((await talk.call('search', { query: name })).includes(`${name}(`));
  }
  return JSON.parse(await talk.call('execute', { code: CODE }));
}

try {
  const talks = { Directly: new Conversation(), 'Through hutch': new Conversation() };
  const answer = await directly(talks.Directly);
  assert.ok(answer.length > 0);
  assert.deepEqual(await throughHutch(talks['Through hutch']), answer);

  console.log(`${TASK}\n`);
  console.log('| Tokens (o200k_base) | Tool calls | Definitions | Arguments | Results | In all |');
  console.log('|---|---|---|---|---|---|');
  for (const [name, { turns, tokens }] of Object.entries(talks)) {
    const parts = Object.values(tokens);
    const cells = [turns, ...parts, parts.reduce((sum, part) => sum + part)];
    console.log(`| ${name} | ${cells.map((cell) => cell.toLocaleString('en')).join(' | ')} |`);
  }
} finally {
  for (const end of endings) await end();
}
