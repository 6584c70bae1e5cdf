// Which MCP tools need approval, and which server an approval belongs to.
import assert from 'node:assert/strict';
import test from 'node:test';

import { Scratch } from '../support/hutch.mjs';
import { mockServer } from '../support/servers.mjs';

const INTERACTIVE = { 'anthropic/requiresUserInteraction': true };
const tools = {
  reads: { annotations: { readOnlyHint: true } },
  adds: { annotations: { destructiveHint: false, openWorldHint: false } },
  silent: { annotations: {} },
  mails: { annotations: { destructiveHint: false } },
  local: { annotations: { openWorldHint: false } },
  consents: { annotations: { readOnlyHint: true }, _meta: INTERACTIVE },
  widget: { _meta: { ui: { visibility: ['app'] } } },
  both: { _meta: { ui: { visibility: ['model', 'app'] } } },
};
const FREE = `const free = [];
  for (const name of Object.keys(s)) await s[name]().then(() => free.push(name), () => {});
  return free`;

test('only a tool that says that it is harmless runs without approval', async (t) => {
  const scratch = new Scratch(t);
  const mcpServers = { s: mockServer(scratch, { tools }).entry };
  const free = (allow) => scratch.value(FREE, { config: { mcpServers, approval: { allow } } });
  assert.deepEqual(await free([]), ['reads', 'adds', 'both']);
  assert.deepEqual(await free(['*']), ['reads', 'adds', 'silent', 'mails', 'local', 'both']);
  assert.deepEqual(await free(['s.consents']), ['reads', 'adds', 'consents', 'both']);
});

function setUp(t) {
  const scratch = new Scratch(t);
  const mock = mockServer(scratch, { tools });
  const configWith = (env, args = []) => ({
    mcpServers: { s: { ...mock.entry, args: [...mock.entry.args, ...args], env } },
  });
  const approveWith = (config, runId) =>
    scratch.exec(['approve', '--yes', '--config', scratch.write('other.json', config), runId]);
  const start = (config, code = 'await s.silent(); return "sent"') =>
    scratch.run(code, { config, flags: ['--approve', 'later'] });
  return { scratch, mock, configWith, approveWith, start };
}

test('a run is neither resumed nor retried on another server of the same name', async (t) => {
  const { scratch, mock, configWith, approveWith, start } = setUp(t);
  const staging = configWith({ DB: 'postgres://app:hunter2@staging/shop' });
  const production = configWith({ DB: 'postgres://app:hunter2@production/shop' });
  const { runId, pending } = await start(staging);
  assert.match(pending[0].target, /^DB=postgres:..app@staging.shop .*mock-server/);

  const refused = await approveWith(production, runId);
  assert.match(refused.stderr, /1 × s.silent, on DB=postgres:..app@staging/);
  assert.match(refused.stderr, /s was `.*staging.*` when the run began, and is `.*production/);
  assert.deepEqual([refused.status, mock.received('tools/call')], [1, []]);
  assert.equal((await approveWith(staging, runId)).stdout, 'sent\n');

  const failed = await start(staging, 'await s.adds(); null.x');
  const flags = ['--config', scratch.write('other.json', production), '--retry-of', failed.runId];
  const retry = await scratch.exec(['run', ...flags, '-e', 'await s.adds()']);
  assert.match(retry.stderr, /cannot be retried with this config: s was/);
});

test('a new token or password does not make it another server', async (t) => {
  const { scratch, configWith, approveWith, start } = setUp(t);
  const withSecret = (secret) =>
    configWith({ API_TOKEN: secret, DB: `postgres://app:${secret}@db/shop?password=${secret}` }, [
      '--api-key',
      secret,
      `--token=${secret}`,
      `Authorization: Bearer ${secret}`,
    ]);
  const { runId } = await start(withSecret('first-secret'));
  assert.doesNotMatch((await scratch.exec(['show', '--json', runId])).stdout, /first-secret/);
  assert.equal((await approveWith(withSecret('second-secret'), runId)).stdout, 'sent\n');
});

test('a run that has not called a changed server goes on without it', async (t) => {
  const { scratch, mock, configWith, approveWith, start } = setUp(t);
  const other = mockServer(scratch, { tools }).entry;
  const config = (stage) => ({ mcpServers: { ...configWith({ stage }).mcpServers, other } });
  const code = 'await other.silent(); return s.adds().catch((error) => error.name)';
  const { runId } = await start(config('a'), code);
  assert.match((await approveWith(config('b'), runId)).stdout, /Unknown|Unavailable/);
  assert.deepEqual(mock.received('tools/call'), []);
});

test('an approval for one workspace is not spent on another', async (t) => {
  const { scratch, approveWith, start } = setUp(t);
  const config = (root) => ({ workspace: { root }, approval: { require: ['node:fs.rm'] } });
  for (const root of ['a', 'b']) scratch.write(`${root}/file`, '');
  const { runId } = await start(config('a'), 'import fs from "node:fs"; fs.rmSync("file")');
  assert.match((await approveWith(config('b'), runId)).stderr, /node:fs was `.*a` when/);
});
