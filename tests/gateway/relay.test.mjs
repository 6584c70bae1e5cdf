// What servers ask of the client, through the gateway: roots, elicitation and sampling; and tasks.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';

import { eventually, Scratch } from '../support/hutch.mjs';
import { nodeServer, referenceServer } from '../support/servers.mjs';
import { allText, connect, runIdIn } from './client.mjs';

const accepted = { action: 'accept', content: { colour: 'teal' } };
const sampled = { role: 'assistant', model: 'scripted', content: { type: 'text', text: 'Hello' } };
const rootsOf = (folder) => [{ uri: pathToFileURL(folder).href }];
const asking = { ...nodeServer('tests/gateway/asking-server.mjs'), protocol: 'modern' };

function folderIn(scratch, name) {
  scratch.write(`${name}/file.txt`, name);
  return scratch.path(name);
}

function scripted(scratch, era) {
  const log = scratch.write('scripted.log', '');
  const entry = { ...nodeServer('tests/gateway/scripted-server.mjs', era, log), protocol: era };
  const lines = () => fs.readFileSync(log, 'utf8').split('\n').slice(0, -1).map(JSON.parse);
  return { entry, received: (method) => lines().filter((line) => line.method === method) };
}

async function valueOf(gateway, code) {
  const reply = await gateway.execute(code);
  assert.ok(!reply.isError, allText(reply));
  return JSON.parse(reply.content[0].text);
}

for (const kind of ['v1', 'modern']) {
  test(`the filesystem server gets the client's project, unless it has folders (${kind})`, async (t) => {
    const scratch = new Scratch(t);
    const [notes, first, second] = ['notes', 'my project', 'next'].map((n) => folderIn(scratch, n));
    const mcpServers = {
      bare: referenceServer('filesystem'),
      fixed: referenceServer('filesystem', notes),
    };
    let project = first;
    const roots = () => rootsOf(project);
    const gateway = await connect(t, scratch, { kind, config: { mcpServers }, roots });
    const allowed = async (name) =>
      (await valueOf(gateway, `${name}.list_allowed_directories()`)).content.split('\n').slice(1);
    await eventually(async () => (await allowed('bare')).join() === first);
    assert.deepEqual(await allowed('fixed'), [notes]);
    if (kind === 'modern') return;
    project = second;
    await gateway.client.sendRootsListChanged();
    await eventually(async () => (await allowed('bare')).join() === second);
  });

  test(`a modern server's questions reach the client, under its name (${kind})`, async (t) => {
    const scratch = new Scratch(t);
    const asked = [];
    const gateway = await connect(t, scratch, {
      kind,
      config: { mcpServers: { shop: asking } },
      onElicit: ({ message }) => (asked.push(message), accepted),
      onSample: ({ systemPrompt }) => (asked.push(systemPrompt), sampled),
      roots: () => rootsOf('/srv/project'),
    });
    assert.deepEqual(await valueOf(gateway, 'shop.ask_all()'), {
      form: accepted,
      sample: sampled,
      roots: { roots: rootsOf('/srv/project') },
    });
    assert.deepEqual(asked.sort(), [
      'The server "shop" asks:\n\nWhich colour?',
      'This request comes from the server "shop".\n\n',
    ]);
  });

  test(`a run's clock stops while a legacy server's question is open (${kind})`, async (t) => {
    const scratch = new Scratch(t);
    const config = {
      mcpServers: { s: scripted(scratch, 'legacy').entry },
      caps: { timeoutMs: 1500 },
    };
    const onElicit = () => sleep(2000, accepted);
    const gateway = await connect(t, scratch, { kind, config, onElicit });
    await eventually(async () => /asks\(/.test(await gateway.search('s')));
    assert.deepEqual(await valueOf(gateway, 's.asks()'), accepted);
  });
}

test("without roots from a client, a server gets the project's folder", async (t) => {
  const scratch = new Scratch(t);
  const run = (entry) =>
    scratch.value('(await s.list_allowed_directories()).content', {
      config: { mcpServers: { s: entry } },
      env: { HOME: folderIn(scratch, 'home') },
    });
  const project = `Allowed directories:\n${scratch.path('.')}`;
  await eventually(async () => (await run(referenceServer('filesystem'))) === project);
  const { command, args } = referenceServer('filesystem', folderIn(scratch, 'notes'));
  assert.match(await run({ command: 'sh', args: ['-c', [command, ...args].join(' ')] }), /notes$/);
  await eventually(async () => (await run({ command, args, roots: true })) === project);
});

test('a question that nobody answers is cancelled, and stops the clock only once', async (t) => {
  const scratch = new Scratch(t);
  const caps = { timeoutMs: 1500, approvalTimeoutMs: 200 };
  const config = { mcpServers: { s: scripted(scratch, 'legacy').entry }, caps };
  const gateway = await connect(t, scratch, { config, onElicit: () => new Promise(() => {}) });
  await eventually(async () => /asks\(/.test(await gateway.search('s')));
  assert.deepEqual(await valueOf(gateway, 's.asks()'), { action: 'cancel' });
  assert.match(allText(await gateway.execute('s.nags()')), /timeout/);
});

test('an answer counts after the call has stopped waiting, and resume cannot give one', async (t) => {
  const scratch = new Scratch(t);
  let answer;
  const gateway = await connect(t, scratch, {
    config: { mcpServers: { shop: asking } },
    flags: ['--patience-ms', '100'],
    onElicit: () => new Promise((resolve) => (answer = resolve)),
  });
  const runId = runIdIn(await gateway.execute('shop.ask_form()'));
  await eventually(() => answer);
  const forged = { runId, inputResponses: { form: { action: 'decline' } }, action: 'decline' };
  assert.match(allText(await gateway.call('resume', forged)), /still running/);
  answer(accepted);
  await eventually(async () => /teal/.test(allText(await gateway.resume(runId))));
});

test('a client that offers no questions is asked none', async (t) => {
  const scratch = new Scratch(t);
  const server = scripted(scratch, 'legacy');
  const gateway = await connect(t, scratch, { config: { mcpServers: { s: server.entry } } });
  assert.equal((await valueOf(gateway, 's.asks()')).code, -32601);
  const [{ params }] = server.received('initialize');
  assert.deepEqual(params.capabilities, { roots: { listChanged: true } });
});

test('a task of the modern era is polled, answered, and cancelled with its run', async (t) => {
  const scratch = new Scratch(t);
  const server = scripted(scratch, 'modern');
  const config = { mcpServers: { s: server.entry } };
  const gateway = await connect(t, scratch, { config, onElicit: () => accepted });
  assert.deepEqual(await valueOf(gateway, 's.asks()'), { question: accepted });
  assert.equal(server.received('tasks/update').length, 1);
  assert.match(allText(await gateway.execute('s.fails()')), /^ToolError: no luck/);

  const controller = new AbortController();
  const endless = gateway.execute('s.endless()', { signal: controller.signal });
  await eventually(() => server.received('tasks/get').at(-1).params.taskId === 'endless');
  controller.abort();
  await assert.rejects(endless);
  await eventually(() => server.received('tasks/cancel').length);
  assert.deepEqual(
    server.received('tasks/cancel').map(({ params }) => params.taskId),
    ['endless'],
  );
});

test('a task that its server has forgotten may have taken effect', async (t) => {
  const scratch = new Scratch(t);
  const config = { mcpServers: { s: scripted(scratch, 'modern').entry } };
  const { error } = await scratch.run('s.forgotten()', { config });
  assert.equal(error.name, 'ServerError');
  assert.match(error.message, /may have taken effect.*no such task/);
});

test('a list of resources is whole, or else an error', async (t) => {
  const scratch = new Scratch(t);
  const { entry } = scripted(scratch, 'legacy');
  const list = (PAGES) =>
    scratch.run('(await hutch.resources("s")).map((r) => r.name)', {
      config: { mcpServers: { s: { ...entry, env: { PAGES } } } },
    });
  assert.deepEqual((await list('numbered')).value, ['0', '1', '2']);
  assert.deepEqual((await list('circular')).value, ['start', 'a', 'b']);
  assert.match((await list('endless')).error.message, /over 1,000 pages/);
});

test('resources are listed and read, under the policy and the journal', async (t) => {
  const scratch = new Scratch(t);
  const server = scripted(scratch, 'legacy');
  const mcpServers = { s: server.entry, hidden: server.entry, gated: server.entry };
  const approval = { deny: ['hidden.*'], require: ['gated.*'] };
  const config = { mcpServers, approval };
  const gateway = await connect(t, scratch, { config, onElicit: () => ({ action: 'accept' }) });
  assert.deepEqual(await valueOf(gateway, '(await hutch.resources("s")).map((r) => r.uri)'), [
    'mock://a',
    'mock://b',
  ]);
  assert.deepEqual(await valueOf(gateway, 'Object.keys(s)'), [
    'asks',
    'nags',
    'fails',
    'endless',
    'forgotten',
  ]);
  assert.match(allText(await gateway.execute('hutch.read("hidden", "mock://a")')), /is denied/);
  assert.match(allText(await gateway.execute('hutch.read("t", "a")')), /name: s, hidden, gated/);
  assert.match(await gateway.search('s'), /hutch.read\(namespace, uri\).*for: s\n/);

  // The approval replays the run, and its first read comes from the journal.
  const both = '[await hutch.read("s", "mock://a"), await hutch.read("gated", "mock://b")].flat()';
  assert.deepEqual(await valueOf(gateway, both), ['mock://a', 'more', 'mock://b', 'more']);
  assert.equal(server.received('resources/read').length, 2);

  const denied = { mcpServers: { s: server.entry }, approval: { deny: ['hutch.read'] } };
  const { error } = await scratch.run('hutch.read("s", "mock://a")', { config: denied });
  assert.match(error.message, /is denied/);
});

test("a change of a server's prompts is announced", async (t) => {
  const scratch = new Scratch(t);
  const config = { mcpServers: { s: scripted(scratch, 'legacy').entry } };
  const { client, execute } = await connect(t, scratch, { kind: 'v2', config });
  let changes = 0;
  client.setNotificationHandler('notifications/prompts/list_changed', () => changes++);
  await execute('Object.keys(s)');
  assert.deepEqual((await client.listPrompts()).prompts, []);
  await client.getPrompt({ name: 's.added' });
  await eventually(() => changes);
  assert.deepEqual((await client.listPrompts()).prompts, [{ name: 's.added' }]);
});
