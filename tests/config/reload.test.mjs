// A running gateway follows its config file.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { allText, connect, runIdIn } from '../gateway/client.mjs';
import { eventually, Scratch } from '../support/hutch.mjs';
import { mockServer } from '../support/servers.mjs';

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
