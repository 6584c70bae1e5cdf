// `hutch mcp` as a process.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { test } from 'node:test';

import { childrenOf, eventually, Scratch } from '../support/hutch.mjs';
import { mockServer } from '../support/servers.mjs';

const line = (id, method, params) => `${JSON.stringify({ jsonrpc: '2.0', id, method, params })}\n`;
const execute = (id, code) => line(id, 'tools/call', { name: 'execute', arguments: { code } });
const greeting = line(0, 'initialize', {
  protocolVersion: '2024-11-05',
  capabilities: {},
  clientInfo: { name: 'test', version: '1' },
});

test('bad lines harm nothing, and a pipeline gets its answers', async (t) => {
  const audio = 'return { type: "audio", data: "AAEC", mimeType: "audio/wav" }';
  const child = new Scratch(t).start(['mcp', '--max-input-bytes', '1000']);
  let stdout = '';
  child.stdout.on('data', (bytes) => (stdout += bytes));
  child.stdin.write(`${greeting}{oops\n\n${execute(1, ' '.repeat(2e6))}${execute(2, audio)}`);
  // Answers have two seconds once the input ends, which must not go on starting the pool.
  await eventually(() => stdout.includes('"id":2,'));
  child.stdin.end(execute(3, 'return 7'));
  const [status] = await once(child, 'close');
  const replies = new Map(
    stdout
      .trim()
      .split('\n')
      .map(JSON.parse)
      .map((m) => [m.id, m]),
  );
  assert.equal(status, 0);
  assert.deepEqual([...replies.keys()], [0, null, 1, 2, 3]);
  assert.equal(replies.get(3).result.content[0].text, '7');
  assert.equal(replies.get(null).error.code, -32700);
  assert.ok(replies.get(1).error);
  assert.deepEqual(
    replies.get(2).result.content.map((block) => block.type),
    ['text'],
  );
});

for (const [how, end] of Object.entries({
  'its input ends': (child) => child.stdin.end(),
  'it gets SIGTERM': (child) => child.kill('SIGTERM'),
})) {
  test(`it stops its runs and its servers when ${how}`, async (t) => {
    const scratch = new Scratch(t);
    const mock = mockServer(scratch, { tools: { hang: { never: true } } });
    const config = scratch.write('hutch.json', { mcpServers: { s: mock.entry } });
    const child = scratch.start(['mcp', '--config', config]);
    child.stdin.write(greeting + execute(1, 'await s.hang()'));
    await eventually(() => mock.received('tools/call').length);
    const children = childrenOf(child.pid);
    assert.ok(children.length > 1);

    end(child);
    assert.deepEqual(await once(child, 'exit'), [0, null]);
    assert.deepEqual(
      children.filter((pid) => fs.existsSync(`/proc/${pid}`)),
      [],
    );
  });
}

test('a broken config is a usage error, with nothing on stdout', async (t) => {
  const scratch = new Scratch(t);
  const result = await scratch.exec(['mcp', '--config', scratch.write('bad.json', '{ "caps": ')]);
  assert.deepEqual([result.status, result.stdout], [2, '']);
  assert.match(result.stderr, /bad\.json/);
});
