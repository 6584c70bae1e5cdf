// The examples of docs/http.md, which need a server and so are not among those of tests/docs.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pages } from '../docs/pages.mjs';
import { root } from '../support/hutch.mjs';
import { checkSchema, serve } from '../support/serve.mjs';
import { tokens } from './support.mjs';

const blocks = pages.find(({ name }) => name === 'docs/http.md').all('code');
const blockWith = (words) => blocks.find(({ text }) => text.includes(words)).text;

test('the first request gets the reply that is shown', async (t) => {
  const server = await serve(t);
  const [, path, body, shown] = /\$ curl localhost:8080(\S+) -d '(.*)'\n(.*)/.exec(
    blockWith('$ curl'),
  );
  const steady = (result) => ({ ...result, runId: '', stats: {} });
  assert.deepEqual(
    steady((await server.post(path, body)).body),
    steady(JSON.parse(shown.replace('…', ''))),
  );
  await server.stop();
});

test('the answers that are shown fit the description', () => {
  checkSchema({ $ref: '#/components/schemas/Answers' }, JSON.parse(blockWith('"results"')));
});

test("the SDK's example prints its value", async (t) => {
  const server = await serve(t, { tokens });
  const example = blockWith('createSandbox').replace('https://hutch.example.com', server.url);
  const stdin = `const token = 'agent-of-a';\n${example}`;
  const options = { command: process.execPath, cwd: root, stdin };
  const { stdout, stderr } = await server.scratch.exec(['--input-type=module'], options);
  assert.equal(stdout, '42\n', stderr);
  await server.stop();
});
