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
