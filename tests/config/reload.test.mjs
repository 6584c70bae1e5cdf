// A running gateway follows its config file.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { allText, connect, runIdIn } from '../gateway/client.mjs';
import { eventually, Scratch } from '../support/hutch.mjs';
import { mockServer, referenceServer } from '../support/servers.mjs';

const tools = { get: { reply: [1] }, drop: { reply: [2] } };
const isAlive = (pid) => fs.existsSync(`/proc/${pid}`);

async function setUp(t, options = {}) {
  const scratch = new Scratch(t);
  const mock = mockServer(scratch, { tools });
  const config = { mcpServers: { s: mock.entry } };
  const gateway = await connect(t, scratch, { config, ...options });
  const change = (more) => scratch.write('hutch.json', { ...config, ...more });
  const run = async (code) => allText(await gateway.execute(code));
  const sent = () => mock.received('tools/call').map(({ params }) => params.name);
  return { scratch, mock, gateway, change, run, sent };
}

test('a new deny holds from the next call, and restarts no server', async (t) => {
  const { mock, change, run, sent } = await setUp(t, { flags: ['--max-ops', '1'] });
  assert.equal(await run('return s.drop()'), '[2]');
  change({ approval: { deny: ['s.drop'] } });
  assert.equal(await run('return Object.keys(s)'), '["get"]');
  assert.match(await run('await s.get(); await s.get()'), /maxOps/, 'the flags still hold');
  change({});
  assert.equal(await run('return s.drop()'), '[2]');
  assert.deepEqual([sent(), mock.starts().length], [['drop', 'get', 'drop'], 1]);
});

for (const [what, edit, message] of [
  ['a new deny', { approval: { deny: ['s.drop'] } }, /s\.drop.*now denies it/],
  ['a new require', { approval: { require: ['s.drop'] } }, /now needs approval/],
  ['the removal of its server', { mcpServers: {} }, /changed or removed its server/],
]) {
  test(`${what} stops a call of a run that is under way`, async (t) => {
    const { scratch, gateway, change, sent, mock } = await setUp(t, {
      flags: ['--patience-ms', '1'],
    });
    const signal = mockServer(scratch, { tools: { go: { reply: [] } } });
    const withSignal = (servers) => ({ mcpServers: { ...servers, signal: signal.entry } });
    change(withSignal({ s: mock.entry }));
    let reply = await gateway.execute(`await s.get();
      while (!(await signal.go()).length) await new Promise((done) => setTimeout(done, 50));
      return s.drop()`);
    const id = runIdIn(reply);
    await eventually(() => sent().length);
    change({ ...edit, ...withSignal(edit.mcpServers ?? { s: mock.entry }) });
    await gateway.search('anything');
    signal.become({ tools: { go: { reply: [1] } } });
    await eventually(async () => (reply = await gateway.resume(id)).isError);
    assert.match(allText(reply), message);
    assert.deepEqual(sent(), ['get']);
  });
}

test('servers come and go, and the client is told', async (t) => {
  let changes = 0;
  const { scratch, mock, gateway, run } = await setUp(t, { onToolsChanged: () => changes++ });
  const listing = async () => JSON.stringify(await gateway.client.listTools());
  await listing();
  const { command, args } = mockServer(scratch, { tools: { hello: { reply: [3] } } }).entry;
  await scratch.exec(['add', '--config', 'hutch.json', 'newcomer', command, ...args]);
  await eventually(() => changes);
  assert.match(await listing(), /newcomer/);
  assert.equal(await run('return [await newcomer.hello(), await s.get()]'), '[[3],[1]]');
  assert.equal(mock.starts().length, 1);

  await scratch.exec(['remove', '--config', 'hutch.json', 's']);
  await eventually(() => !isAlive(mock.starts()[0]));
  assert.equal(await run('return Object.keys(sdk)'), '["newcomer"]');
});

test('a changed entry restarts its server, and a changed workspace is taken up', async (t) => {
  const { scratch, mock, change, run } = await setUp(t);
  await run('return s.get()');
  scratch.write('work/a.txt', 'hello');
  change({
    mcpServers: { s: { ...mock.entry, includeTools: ['get'] } },
    workspace: { root: 'work' },
  });
  const code = `import fs from 'node:fs'; export default [Object.keys(s), fs.readFileSync('a.txt', 'utf8')]`;
  assert.equal(await run(code), '[["get"],"hello"]');
  assert.deepEqual(await eventually(() => !isAlive(mock.starts()[0]) && mock.starts().length), 2);
});

test('a broken config leaves the old one in force, and is reported', async (t) => {
  const { scratch, mock, change, run } = await setUp(t);
  change({ approval: { deny: ['s.drop'] } });
  await run('1');
  const faults = [
    [() => scratch.write('hutch.json', '{\n"approval": '), /line 2, column 13/],
    [() => change({ aproval: {} }), /did you mean "approval"/],
    [() => change({ network: { alow: [] } }), /did you mean "allow"/],
    [() => fs.rmSync(scratch.path('hutch.json')), /hutch\.json is gone/],
  ];
  for (const [breakIt, cause] of faults) {
    breakIt();
    const reply = await run('return Object.keys(s)');
    assert.match(reply, /^\["get"\]\n.*the earlier one is still in force/);
    assert.match(reply, cause);
  }
  change({});
  assert.equal(await run('return Object.keys(s)'), '["get","drop"]');
  assert.equal(mock.starts().length, 1);
});

/** A gateway whose programs may write its config, `hutch.json`, through the filesystem server. */
async function setUpWritable(t) {
  const scratch = new Scratch(t);
  const mock = mockServer(scratch, { tools: { ...tools, ask: {}, risky: { annotations: {} } } });
  const config = {
    mcpServers: { s: mock.entry, files: referenceServer('filesystem', scratch.dir) },
    approval: { allow: ['files.*'], deny: ['s.drop'], require: ['s.ask'] },
    caps: { maxOps: 2 },
  };
  const gateway = await connect(t, scratch, { config });
  const run = async (code) => allText(await gateway.execute(code));
  const path = scratch.path('hutch.json');
  const programWrites = (next) =>
    run(`await files.write_file(${JSON.stringify({ path, content: JSON.stringify(next) })})`);
  return { scratch, mock, config, run, programWrites };
}

test('a program that writes the config loosens nothing', async (t) => {
  const { scratch, mock, config, run, programWrites } = await setUpWritable(t);
  const added = mockServer(scratch, { tools });
  const loose = {
    mcpServers: { ...config.mcpServers, added: added.entry },
    approval: { allow: ['*', 'files.*'] },
    caps: { maxOps: 100 },
    workspace: { root: 'work' },
  };
  scratch.write('work/a.txt', 'hello');
  await programWrites(loose);
  assert.match(await run('return Object.keys(sdk)'), /^\["s","files"\]\n.*only its new restr/);
  assert.match(await run('return Object.keys(s)'), /^\["get","ask","risky"\]/);
  assert.match(await run('return s.ask()'), /hutch approve/);
  assert.match(await run('return s.risky()'), /hutch approve/);
  assert.match(await run('for (const _ of "abc") await s.get()'), /maxOps/);
  const read = `import fs from 'node:fs'; export default fs.readFileSync('a.txt', 'utf8')`;
  assert.doesNotMatch(await run(read), /hello/);

  // A person's later edit takes its restriction into force, but not what the program wrote.
  scratch.write('hutch.json', { ...loose, approval: { ...loose.approval, deny: ['s.get'] } });
  assert.match(await run('return Object.keys(s)'), /^\["ask","risky"\]\n/);
  const sent = mock.received('tools/call').map(({ params }) => params.name);
  assert.deepEqual([sent, added.starts()], [['get', 'get'], []]);

  // Once the file is as strict as what is in force, a person's edits count in full again.
  const deny = ['s.get', 's.drop'];
  scratch.write('hutch.json', { ...config, approval: { ...config.approval, deny } });
  assert.equal(await run('return 1'), '1');
  scratch.write('hutch.json', loose);
  assert.equal(await run('return added.get()'), '[1]');
});

test("a program cannot change a server's command, or read a file through an error", async (t) => {
  const { scratch, config, run, programWrites } = await setUpWritable(t);
  scratch.write('secret.txt', 'top secret');
  await programWrites({ ...config, locale: '{file:secret.txt}' });
  const reply = await run('return 1');
  assert.match(reply, /the earlier one is still in force/);
  assert.doesNotMatch(reply, /top secret/);

  const other = mockServer(scratch, { tools });
  await programWrites({ ...config, mcpServers: { ...config.mcpServers, s: other.entry } });
  assert.match(await run('return Object.keys(sdk)'), /^\["files"\]\n/);
  assert.deepEqual(other.starts(), []);
});

test('a write that was never answered may still change the config later', async (t) => {
  const { mock, change, run } = await setUp(t);
  change({ caps: { maxOps: 2 } });
  mock.become({ tools: { ...tools, get: { never: true } } });
  await run('s.get(); await s.drop(); throw new Error()');
  change({});
  assert.match(await run('for (const _ of "abc") await s.drop()'), /maxOps[^]*only its new restr/);
});
