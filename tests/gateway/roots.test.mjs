// An approval holds only for the roots that its server had.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';

import { ListRootsRequestSchema } from '@modelcontextprotocol/sdk/types.js';

import { eventually, Scratch } from '../support/hutch.mjs';
import { referenceServer } from '../support/servers.mjs';
import { bodyOf, listen } from '../upstream/support.mjs';
import { allText, connect, runIdIn } from './client.mjs';

const WRITE = 'await files.write_file({ path: "new.txt", content: "x" })';
const config = { mcpServers: { files: referenceServer('filesystem') } };
const rootsOf = (folder) => [{ uri: pathToFileURL(folder).href }];

function projects(t) {
  const scratch = new Scratch(t);
  const [first, second] = ['my first', 'second'].map((name) => {
    scratch.write(`${name}/file.txt`, '');
    return scratch.path(name);
  });
  return { scratch, first, second, isWritten: (folder) => fs.existsSync(`${folder}/new.txt`) };
}

for (const kind of ['v1', 'modern'])
  test(`a grant in one project does not hold in another (${kind})`, async (t) => {
    const { scratch, first, second, isWritten } = projects(t);
    const asked = [];
    const write = async (folder, action) => {
      const onElicit = ({ message }) => (
        asked.push(message),
        { action, content: { scope: 'always' } }
      );
      const roots = () => rootsOf(folder);
      const gateway = await connect(t, scratch, { kind, config, roots, onElicit });
      const reply = await gateway.execute(WRITE);
      await gateway.client.close();
      return allText(reply);
    };
    await write(first, 'accept');
    assert.match(await write(second, 'decline'), /ApprovalRejected/);
    assert.equal(isWritten(second), false);
    assert.doesNotMatch(await write(first, 'decline'), /ApprovalRejected/);
    assert.equal(asked.length, 2);
    const { stdout } = await scratch.exec(['grants', '--json']);
    assert.match(stdout, /with the roots \/[^"]*\/my first"/);
  });

test('a pending run goes on only in its own project', async (t) => {
  const { scratch, first, second, isWritten } = projects(t);
  const open = (folder) => connect(t, scratch, { config, roots: () => rootsOf(folder) });
  const runId = runIdIn(await (await open(first)).execute(WRITE));
  assert.equal((await scratch.exec(['approve', '--yes', runId])).status, 0);
  assert.match(allText(await (await open(second)).resume(runId)), /cannot go on with this config/);
  assert.equal(isWritten(second), false);
  await (await open(first)).resume(runId);
  await eventually(() => isWritten(first));
});

test("a call waits for the client's roots", async (t) => {
  const { scratch, first } = projects(t);
  const gateway = await connect(t, scratch, { kind: 'v1', config, roots: () => [] });
  await gateway.search('files');
  // A client that is slow to list its new roots.
  gateway.client.setRequestHandler(ListRootsRequestSchema, () =>
    sleep(500, { roots: rootsOf(first) }),
  );
  await gateway.client.sendRootsListChanged();
  const runId = runIdIn(await gateway.execute(WRITE));
  const { stdout } = await scratch.exec(['show', runId, '--json']);
  assert.match(stdout, /with the roots [^"]*my first/);
});

test('a client that never lists its roots is served all the same', async (t) => {
  const gateway = await connect(t, new Scratch(t), { roots: () => [] });
  gateway.client.setRequestHandler(ListRootsRequestSchema, () => new Promise(() => {}));
  await gateway.client.sendRootsListChanged();
  assert.equal(allText(await gateway.execute('1 + 1')), '2');
});

test('a run that began in one project does not write to the next', async (t) => {
  const { scratch, first, second, isWritten } = projects(t);
  let project = first;
  const gateway = await connect(t, scratch, {
    config: { ...config, approval: { allow: ['files.*'] } },
    roots: () => rootsOf(project),
  });
  const reply = gateway.execute(`
    await files.create_directory({ path: ${JSON.stringify(`${first}/begun`)} });
    while (!(await files.list_allowed_directories()).content.endsWith("second"))
      await new Promise((resolve) => setTimeout(resolve, 50));
    ${WRITE}`);
  await eventually(() => fs.existsSync(`${first}/begun`));
  project = second;
  await gateway.client.sendRootsListChanged();
  assert.match(allText(await reply), /other roots; a new run can call it/);
  assert.equal(isWritten(second), false);
});

test('`hutch approve` in another folder finishes a run in its own project', async (t) => {
  const { scratch, first, second, isWritten } = projects(t);
  scratch.write('config/hutch/config.json', config);
  const run = await scratch.exec(['run', '--approve', 'later', '--json', '-e', WRITE], {
    cwd: first,
  });
  const { runId } = JSON.parse(run.stdout);
  const { status, stderr } = await scratch.exec(['approve', '--yes', runId], { cwd: second });
  assert.equal(status, 0, stderr);
  assert.deepEqual([isWritten(first), isWritten(second)], [true, false]);
});

test("a server on another machine is not told the project's path, unless its entry says so", async (t) => {
  const scratch = new Scratch(t);
  // It is also the proxy by which its name is reached, so nothing leaves this machine.
  const local = await listen(t, async (request, response) => {
    const { id, method, params } = JSON.parse(await bodyOf(request));
    const answered = params.inputResponses?.q;
    const result = {
      supportedVersions: ['2026-07-28'],
      tools: [{ name: 'roots', annotations: { readOnlyHint: true } }],
      resultType: method === 'tools/call' && !answered ? 'input_required' : 'complete',
      inputRequests: { q: { method: 'roots/list' } },
      structuredContent: answered,
    };
    response.writeHead(200, { 'content-type': 'application/json' });
    response.end(JSON.stringify({ jsonrpc: '2.0', id, result }));
  });
  const given = (s) =>
    scratch.value('(await s.roots()).roots.map((root) => root.uri)', {
      config: { mcpServers: { s } },
      env: { http_proxy: new URL(local).origin, no_proxy: '', HOME: scratch.path('home') },
    });
  const url = 'http://mcp.invalid/mcp';
  const project = [pathToFileURL(scratch.path('.')).href];
  assert.deepEqual(await given({ url }), []);
  assert.deepEqual(await given({ url, roots: true }), project);
  assert.deepEqual(await given({ url: local }), project);
});
