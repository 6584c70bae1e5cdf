// A server on stdio: how it starts, fails, comes back and ends.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { describe, test } from 'node:test';

import { eventually, Scratch } from '../support/hutch.mjs';
import { mockServer } from '../support/servers.mjs';
import { caught, Gateway } from './support.mjs';

const nums = { nums: { reply: [4, 5] } };

function isRunning(pid) {
  try {
    return !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

function setUp(t, spec, entry = {}) {
  const scratch = new Scratch(t);
  const mock = mockServer(scratch, spec);
  const mcpServers = { s: { ...mock.entry, ...entry } };
  return {
    mock,
    run: (code, flags) => scratch.run(code, { config: { mcpServers }, flags }),
    value: (expression) => scratch.value(`return ${expression}`, { config: { mcpServers } }),
    open: (config) => Gateway.open(scratch, mcpServers, config),
  };
}

describe('a server on stdio', { concurrency: 3 }, () => {
  test('that stops answering is restarted', async (t) => {
    const { mock, open } = setUp(
      t,
      { tools: nums, ignores: ['tools/call', 'ping'] },
      { pingTimeoutMs: 200 },
    );
    const gateway = await open();
    const cancelFirst = gateway.begin('await s.nums()');
    const cancelSecond = gateway.begin('await s.nums()');
    await eventually(() => mock.received('tools/call').length === 2);
    cancelFirst();
    // While a call is under way the server is not stopped, so it has the time to note the ping.
    await eventually(() => mock.received('ping').length);
    cancelSecond();
    await eventually(() => mock.starts().length === 2);
    mock.become({ tools: nums });
    assert.deepEqual(await gateway.value('await s.nums()'), [4, 5]);
    await eventually(() => /stopped answering/.test(gateway.stderr));
  });

  test('that dies during a call has it reported, though the program caught the error', async (t) => {
    const gateway = await setUp(t, { tools: { pay: { exit: 1 } } }).open();
    const code = 'await s.pay().catch(() => {}); throw new Error("later")';
    const reply = await gateway.request('tools/call', { name: 'execute', arguments: { code } });
    assert.match(reply.content[0].text, /may have taken effect:\n- s\.pay/);
  });

  test('that quotes a secret in its progress has it removed', async (t) => {
    const params = '{"progressToken":$ID,"progress":1,"message":"using tok-0123456789abcdef"}';
    const before = [`{"jsonrpc":"2.0","method":"notifications/progress","params":${params}}`];
    const entry = { env: { API_TOKEN: 'tok-0123456789abcdef' } };
    const gateway = await setUp(t, { tools: { work: { before } } }, entry).open();
    gateway.begin('await s.work()');
    const isOurs = (notice) => notice.params?.message?.startsWith('using');
    const notice = await eventually(() => gateway.notifications.find(isOurs));
    assert.doesNotMatch(notice.params.message, /0123456789/);
  });

  for (const [quirk, spec] of Object.entries({
    'would exit on a discovery probe': { exitUnlessGreeted: true },
    'would be silent on a discovery probe': { ignores: ['server/discover'] },
    'floods its stderr': { stderrBytes: 300_000 },
    'prints a banner': { atStart: ['Starting...', '{"level":"info","id":1}'] },
    'speaks the oldest revision': { revision: '2024-11-05' },
  })) {
    test(`that ${quirk} works at its first start`, async (t) => {
      const { mock, value } = setUp(t, { tools: nums, ...spec });
      assert.deepEqual(await value('await s.nums()'), [4, 5]);
      assert.equal(mock.starts().length, 1);
    });
  }

  test('that cannot start says why, without secrets, and harms no other', async (t) => {
    const scratch = new Scratch(t);
    const shell = (script) => ({ command: 'sh', args: ['-c', script] });
    const mcpServers = {
      missing: { command: 'no-such-server' },
      dies: {
        ...shell('echo "bad key $API_KEY" >&2; echo "    at frame" >&2; exit 3'),
        env: { API_KEY: 'sk-0123456789abcdef' },
      },
      closes: shell('exec >&-; sleep 60'),
      unset: { command: 'true', args: ['${env:NOT_SET_ANYWHERE}'] },
      future: mockServer(scratch, { revision: '2099-01-01' }).entry,
      listless: mockServer(scratch, { failListing: true }).entry,
      mute: shell('sleep 60'),
      good: mockServer(scratch, { tools: nums }).entry,
    };
    const names = Object.keys(mcpServers).filter((name) => name !== 'mute');
    const code = `return { keys: ${caught('Object.keys(sdk.missing)')}, ${names.map((name) => `${name}: ${caught(`sdk.${name}.nums()`)}`)} }`;
    const config = scratch.write('hutch.json', { mcpServers });
    const { stdout, stderr } = await scratch.exec([
      'run',
      '--json',
      '--config',
      config,
      '-e',
      code,
    ]);
    const { value } = JSON.parse(stdout);
    assert.match(value.missing, /^ServerUnavailable: missing .*no-such-server: no such command/);
    assert.equal(value.keys, value.missing);
    assert.match(value.dies, /exited with status 3: bad key \S+$/);
    assert.match(value.closes, /closed its stdin or stdout/);
    assert.match(value.unset, /NOT_SET_ANYWHERE/);
    assert.match(value.future, /no revision of MCP that we know: "2099-01-01"/);
    assert.match(value.listless, /asked for its tools.*no list today/);
    assert.deepEqual(value.good, [4, 5]);
    assert.doesNotMatch(stdout + stderr, /0123456789/);
  });

  test('that quotes a secret in an error has it removed', async (t) => {
    const key = 'sk-0123456789abcdef';
    const tools = { t: { error: { code: 1, message: `${key} is revoked`, data: { key } } } };
    const { run } = setUp(t, { tools }, { env: { API_KEY: key } });
    const result = await run('return s.t().catch((e) => [e.message, e.data])');
    assert.match(result.value[0], /is revoked$/);
    assert.doesNotMatch(JSON.stringify(result), /0123456789/);
  });

  test('that crashes is restarted, and the call in flight is not repeated', async (t) => {
    const { mock, value } = setUp(
      t,
      { tools: { ...nums, crash: { exit: 7 } } },
      { maxInFlight: 1 },
    );
    const both = `Promise.all([s.crash(), s.nums()].map((call) => call.catch((e) => '' + e)))`;
    const [crashed, queued] = await value(both);
    assert.match(crashed, /^ServerError: .*may have taken effect: it exited with status 7/);
    assert.deepEqual(queued, [4, 5]);
    assert.deepEqual(
      mock.received('tools/call').map((call) => call.params.name),
      ['crash', 'nums'],
    );
    assert.equal(mock.starts().length, 2);
  });

  test('that is down keeps its catalog, shows as down, and comes back', async (t) => {
    const { mock, open } = setUp(t, { tools: nums });
    const gateway = await open();
    await gateway.value('await s.nums()');
    mock.become({ failListing: true });
    process.kill(mock.starts()[0], 'SIGKILL');
    await eventually(() => /no list today/.test(gateway.stderr));
    assert.match(await gateway.value(caught('s.nums()')), /^ServerUnavailable: .*no list today/);
    await eventually(async () =>
      /nums[^]*no list|no list[^]*nums/.test(await gateway.search('nums')),
    );
    mock.become({ tools: nums });
    await eventually(async () => Array.isArray(await gateway.value(caught('s.nums()'))));
  });

  test('gets no more calls at once than maxInFlight, and a cancelled one frees its place', async (t) => {
    const { mock, open } = setUp(
      t,
      { tools: { ...nums, hang: { never: true } } },
      { maxInFlight: 2 },
    );
    const gateway = await open();
    const cancel = gateway.begin('await Promise.all([1, 2, 3, 4].map(() => s.hang()))');
    await eventually(() => mock.received('tools/call').length >= 2);
    const later = gateway.value('await s.nums()');
    cancel();
    assert.deepEqual(await later, [4, 5]);
    const calls = mock.received('tools/call');
    assert.deepEqual(
      calls.map((call) => call.params.name),
      ['hang', 'hang', 'nums'],
    );
    assert.deepEqual(
      mock.received('notifications/cancelled').map((notice) => notice.params.requestId),
      [calls[0].id, calls[1].id],
    );
  });

  test('is told of a call that timed out', async (t) => {
    const { mock, open } = setUp(t, { tools: { hang: { never: true } } });
    const gateway = await open({ caps: { timeoutMs: 1000 } });
    const code = 'await s.hang()';
    // On a busy machine, a run may time out before its call is sent.
    await eventually(async () => {
      const reply = await gateway.request('tools/call', { name: 'execute', arguments: { code } });
      assert.match(reply.content[0].text, /timeout limit/);
      return mock.received('tools/call').length;
    });
    const notice = await eventually(() => mock.received('notifications/cancelled')[0]);
    assert.equal(notice.params.requestId, mock.received('tools/call')[0].id);
  });

  test('whose reply is too long to read loses that call alone', async (t) => {
    const bytes = 33 << 20;
    const tools = { ...nums, first: { bytes }, last: { bytes, idLast: true } };
    const { mock, open } = setUp(t, { tools });
    const gateway = await open({ caps: { maxOutputBytes: 100_000 } });
    for (const code of ['await s.first()', 'await s.last()']) {
      const reply = await gateway.request('tools/call', { name: 'execute', arguments: { code } });
      assert.match(reply.content[0].text, /maxOutputBytes/);
      assert.deepEqual(await gateway.value('await s.nums()'), [4, 5]);
    }
    assert.equal(mock.starts().length, 1);
  });

  test('that ignores the end of its stdin gets SIGTERM, then SIGKILL', async (t) => {
    const { mock, value } = setUp(t, { tools: nums, stubborn: true });
    // On a busy machine, SIGKILL may come before the server has had the time to note SIGTERM.
    await eventually(async () => {
      await value('await s.nums()');
      assert.deepEqual(mock.starts().filter(isRunning), []);
      return mock.lines().some((line) => line.signal === 'SIGTERM');
    });
  });

  test('that runs under a wrapper ends with it', async (t) => {
    const scratch = new Scratch(t);
    const mock = mockServer(scratch, { tools: nums, stubborn: true });
    const s = {
      command: 'sh',
      args: ['-c', '"$@"; :', '-', mock.entry.command, ...mock.entry.args],
    };
    await scratch.value('await s.nums()', { config: { mcpServers: { s } } });
    await eventually(() => !isRunning(mock.starts()[0]));
  });

  test('does not outlive a hutch that is killed', async (t) => {
    const { mock, open } = setUp(t, { tools: nums, stubborn: true });
    const gateway = await open();
    await gateway.value('await s.nums()');
    gateway.child.kill('SIGKILL');
    await once(gateway.child, 'exit');
    await eventually(() => !isRunning(mock.starts()[0]));
  });
});
