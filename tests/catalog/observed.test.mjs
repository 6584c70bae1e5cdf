// Return types that are learned from results.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { Scratch } from '../support/hutch.mjs';
import { mockServer } from '../support/servers.mjs';

test('a type is learned, widened, shown as observed, and holds no data', async (t) => {
  const scratch = new Scratch(t);
  const declared = { outputSchema: { type: 'object' }, reply: { undeclared: 1 } };
  const toolsWith = (reply) => ({ tools: { list: { reply }, declared } });
  const mock = mockServer(scratch, toolsWith([{ id: 41234, seats: { 'ada@example.com': true } }]));
  const config = { mcpServers: { s: mock.entry } };
  const callAndDescribe = () =>
    scratch.value('await s.list(); await s.declared(); return hutch.describe("s")', { config });

  const first = await callAndDescribe();
  assert.match(
    first,
    /observed[^/]*\/\s+list\(.*Promise<\{ id: number; seats: \{ \[key: string\]: boolean \} \}\[\]>/,
  );
  assert.doesNotMatch(first, /undeclared/);

  mock.become(toolsWith([{ id: null, note: 'confidential' }]));
  await callAndDescribe();
  const { stdout } = await scratch.exec(['search', '--config', scratch.path('hutch.json'), 'list']);
  assert.match(stdout, /\{ id: number \| null; seats\?: .*; note\?: string \}\[\]/);

  const folder = scratch.path('cache/hutch/observed-1');
  const [file, ...others] = fs.readdirSync(folder).map((name) => `${folder}/${name}`);
  assert.deepEqual(others, []);
  assert.doesNotMatch(fs.readFileSync(file, 'utf8'), /41234|ada|confidential/);
  assert.equal(fs.statSync(file).mode & 0o077, 0);

  fs.writeFileSync(file, '{"type": [');
  const abandoned = scratch.write('cache/hutch/observed-1/abandoned.json', {});
  fs.utimesSync(abandoned, 0, 0);
  assert.match(await callAndDescribe(), /\{ id: null; note: string \}\[\]/);
  assert.ok(!fs.existsSync(abandoned));
});

test('a type is withdrawn, for good, when the arguments decide the shape', async (t) => {
  const scratch = new Scratch(t);
  const mock = mockServer(scratch, {});
  const config = { mcpServers: { s: mock.entry } };
  const tools = { query: {}, load: {}, get: {} };
  const typeAfter = async (name, input, reply) => {
    mock.become({ tools: { ...tools, [name]: { reply } } });
    const code = `await s.${name}(${JSON.stringify(input)}); return hutch.describe("s.${name}")`;
    return /Promise<(.*)>;/s.exec(await scratch.value(code, { config }))[1].replace(/\s+/g, ' ');
  };
  const users = { rows: [{ id: 1, name: 'a' }] };
  const orders = { rows: [{ id: 1, total: 2, paid: true }] };

  assert.equal(await typeAfter('query', { query: ' Select *\nfrom users' }, users), 'unknown');

  assert.match(await typeAfter('load', { source: 'users' }, users), /name: string/);
  assert.equal(await typeAfter('load', { source: 'orders' }, orders), 'unknown');
  assert.equal(await typeAfter('load', { source: 'users' }, users), 'unknown');

  await typeAfter('get', { id: 1 }, { id: 1, name: 'a' });
  assert.match(await typeAfter('get', { id: 2 }, { id: 2, name: 'b', note: '' }), /note\?: string/);
});
