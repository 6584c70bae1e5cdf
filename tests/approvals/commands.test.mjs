// hutch runs, show, approve, reject and cancel, as a person uses them.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import test from 'node:test';

import { allText, connect, runIdIn } from '../gateway/client.mjs';
import { Scratch, eventually, program } from '../support/hutch.mjs';
import { mockServer } from '../support/servers.mjs';

const tools = { wipe: { annotations: { destructiveHint: true }, reply: { wiped: true } } };

function setUp(t, settings = {}) {
  const scratch = new Scratch(t);
  const server = mockServer(scratch, { tools });
  const config = { mcpServers: { s: server.entry }, ...settings };
  return {
    scratch,
    config,
    hutch: (...args) => scratch.exec(args),
    defer: (code, ...flags) =>
      scratch.run(code, { config, flags: ['--approve', 'later', ...flags] }),
    sent: () => server.received('tools/call').map(({ params }) => params.arguments),
  };
}

/** Runs hutch on a terminal, and types one answer at each question. */
async function onTerminal(scratch, args, answers) {
  const line = [program, ...args].map((word) => `'${word}'`).join(' ');
  const child = scratch.start(['-qec', line, '/dev/null'], { command: 'script' });
  let screen = '';
  child.stdout.on('data', (chunk) => (screen += chunk));
  const closed = once(child, 'close');
  for (const [index, answer] of answers.entries()) {
    await eventually(() => screen.split('[y/N]').length > index + 1, `a question in ${screen}`);
    child.stdin.write(`${answer}\n`);
  }
  return { status: (await closed)[0], screen };
}

test('approve finishes a run of `hutch run`, with its config, input and workspace', async (t) => {
  const { scratch, defer, sent } = setUp(t);
  scratch.write('work/log.txt', '');
  const code = `import fs from 'node:fs';
    fs.appendFileSync('log.txt', 'before ');
    const result = await s.wipe(input);
    fs.appendFileSync('log.txt', 'after');
    return result`;
  const { runId } = await defer(code, '--workspace', 'work', '--input', '{"n":1}');
  for (const time of ['first', 'again']) {
    const { status, stdout } = await scratch.exec(['approve', '--yes', runId], { cwd: '/' });
    assert.deepEqual([status, stdout], [0, '{"wiped":true}\n'], time);
  }
  assert.deepEqual(sent(), [{ n: 1 }]);
  assert.equal(fs.readFileSync(scratch.path('work/log.txt'), 'utf8'), 'before after');
});

test('approve asks on a terminal, shows controls, and goes on to ask about the next', async (t) => {
  const { scratch, defer, sent } = setUp(t);
  const path = 'a\u001b[2K\u202eb\u007f\u0085';
  const code = 'await s.wipe(input); await s.wipe({ n: 2 }).catch(() => {}); return "end"';
  const { runId } = await defer(code, '--input', JSON.stringify({ path }));
  const declined = await onTerminal(scratch, ['approve', runId], ['']);
  assert.ok(declined.screen.includes(String.raw`s.wipe({"path":"a\u001b[2K\u202eb\u007f\u0085"})`));
  assert.deepEqual([declined.status, sent()], [1, []]);
  const agreed = await onTerminal(scratch, ['approve', runId], ['y', 'n']);
  assert.match(agreed.screen, /s\.wipe\(\{"n":2\}\)[^]*end/);
  assert.deepEqual([agreed.status, sent()], [0, [{ path }]]);
});

test('without a terminal, approve needs --yes', async (t) => {
  const { scratch, defer, sent } = setUp(t);
  const { runId } = await defer('await s.wipe()');
  const { status, stderr } = await scratch.exec(['approve', runId], { stdin: 'y\n' });
  assert.deepEqual([status, sent()], [2, []]);
  assert.match(stderr, /s\.wipe\(\)[^]*--yes/);
});

test('calls can be decided one by one, and a decision cannot be reversed', async (t) => {
  const { hutch, defer, sent } = setUp(t);
  const code = 'return Promise.all([1, 2].map((n) => s.wipe({ n }).catch((error) => error.name)))';
  const { runId, pending } = await defer(code);
  assert.equal((await hutch('reject', runId, '1')).status, 4);
  assert.match((await hutch('approve', '-y', runId, '1')).stderr, /call 1 .* already rejected/);
  assert.match((await hutch('approve', '-y', runId, '3')).stderr, /call 3 .* does not wait/);
  assert.equal((await hutch('approve', '-y', runId, 'x')).status, 2);
  const { stdout } = await hutch('approve', '-y', '--json', pending[1].callId);
  assert.deepEqual(JSON.parse(stdout).value, ['ApprovalRejected', { wiped: true }]);
  assert.equal((await hutch('reject', runId)).status, 1);
  assert.deepEqual(sent(), [{ n: 2 }]);
});

test('a resume is bound by the policy that the run began with, and by the present one', async (t) => {
  const { scratch, config, hutch, defer, sent } = setUp(t);
  const other = mockServer(scratch, { tools: { old: {}, recent: {}, free: {} } });
  config.mcpServers.other = other.entry;
  config.approval = { deny: ['other.old'] };
  // By calls, since a list that the run got before it waited keeps the names of what is denied now.
  const { runId } = await defer(`await s.wipe();
    const made = [];
    for (const name of ['old', 'recent', 'free']) try { await other[name](); made.push(name) } catch {}
    return made`);
  scratch.write('hutch.json', { ...config, approval: { deny: ['s.wipe'] } });
  assert.match(
    (await hutch('approve', '-y', runId)).stderr,
    /needs s\.wipe, which is now .*denied/,
  );
  assert.deepEqual(sent(), []);
  scratch.write('hutch.json', { ...config, approval: { deny: ['other.recent'] } });
  assert.equal((await hutch('approve', '-y', runId)).stdout, '["free"]\n');
  assert.deepEqual(
    other.received('tools/call').map(({ params }) => params.name),
    ['free'],
  );
});

test('a server that was down before the wait is still down in the replay', async (t) => {
  const { scratch, config, hutch, defer, sent } = setUp(t);
  config.mcpServers.other = { command: 'no-such-program' };
  const code = 'await s.wipe({ other: await other.get().catch((error) => error.name) })';
  const { runId } = await defer(code);
  config.mcpServers.other = mockServer(scratch, { tools: { get: {} } }).entry;
  scratch.write('hutch.json', config);
  assert.equal((await hutch('approve', '-y', runId)).status, 0);
  assert.deepEqual(sent(), [{ other: 'ServerUnavailable' }]);
});

test("a gateway's run outlives its session, and approve leaves it for `resume`", async (t) => {
  const { scratch, config, hutch, sent } = setUp(t);
  const first = await connect(t, scratch, { config });
  const runId = runIdIn(await first.execute('return s.wipe({ n: 1 })'));
  await first.client.close();
  const second = await connect(t, scratch, { config });
  assert.match(allText(await second.resume(runId)), /hutch approve/);
  const { status, stderr } = await hutch('approve', '--yes', runId);
  assert.deepEqual([status, sent()], [0, []]);
  assert.match(stderr, /approved 1 call; the run goes on when/);
  assert.equal(allText(await second.resume(runId)), '{"wiped":true}');
});

test('run --retry-of does not repeat what the failed run did', async (t) => {
  const { scratch, config, sent } = setUp(t);
  const run = (code, ...flags) => scratch.run(code, { config, flags });
  const { runId } = await run('await s.wipe({ n: 1 }); oops', '--approve', 'all');
  const { value } = await run('return s.wipe({ n: 1 })', '--retry-of', runId);
  assert.deepEqual([value, sent()], [{ wiped: true }, [{ n: 1 }]]);
});

test('the hint names the config when that moves the store', async (t) => {
  const { scratch, config, hutch } = setUp(t, { store: './elsewhere.db' });
  const file = scratch.write('hutch.json', config);
  const { stderr } = await hutch(
    'run',
    '--config',
    file,
    '--approve',
    'later',
    '-e',
    'await s.wipe()',
  );
  const [, named, runId] = /`hutch approve --config (\S+) (\w+)`/.exec(stderr);
  assert.match((await hutch('approve', '-y', runId)).stderr, /no stored run/);
  assert.equal((await hutch('approve', '-y', '--config', named, runId)).status, 0);
});

test('approve with --config goes on in the folder where the run began', async (t) => {
  const scratch = new Scratch(t);
  const { entry } = mockServer(scratch, { tools });
  const file = scratch.write('config/hutch/config.json', { mcpServers: { s: entry } });
  fs.mkdirSync(scratch.path('project'));
  const { runId } = await scratch.run('await s.wipe(); return "done"', {
    flags: ['--config', file, '--approve', 'later'],
    cwd: scratch.path('project'),
  });
  const named = ['--config', 'config/hutch/config.json'];
  const { stdout, stderr } = await scratch.exec(['approve', '-y', ...named, runId]);
  assert.equal(stdout, 'done\n', stderr);
});

test('approve reads its config once, so that may come from a pipe', async (t) => {
  const { scratch, config, defer } = setUp(t);
  const { runId } = await defer('await s.wipe(); return "done"');
  const file = scratch.write('piped.json', config);
  const script = 'cat "$1" | "$0" approve -y --config /dev/stdin "$2"';
  const { stdout, stderr } = await scratch.exec(['-c', script, program, file, runId], {
    command: 'sh',
  });
  assert.equal(stdout, 'done\n', stderr);
});

test('runs and show tell what is stored, with nothing that a terminal would act on', async (t) => {
  const { hutch, defer } = setUp(t);
  const waiting = await defer(
    '/* \u001b[2J */ console.log("a\\nStatus:  ok\\r"); await s.wipe({ n: 1 })',
  );
  const cancelled = await defer('await s.wipe()');
  assert.equal((await hutch('cancel', cancelled.runId)).status, 0);
  assert.match((await hutch('approve', '-y', cancelled.runId)).stderr, /status is aborted/);

  const listing = (await hutch('runs')).stdout;
  assert.match(listing, RegExp(`${cancelled.runId}  aborted .*\\n${waiting.runId}  pending `));
  assert.doesNotMatch((await hutch('runs', '--status', 'pending')).stdout, /aborted/);
  const [, cursor] = /--after (\S+)/.exec((await hutch('runs', '--limit', '1')).stderr);
  assert.equal(
    JSON.parse((await hutch('runs', '--json', '--after', cursor)).stdout)[0].runId,
    waiting.runId,
  );
  assert.equal((await hutch('runs', '--status', 'waiting')).status, 2);

  const shown = (await hutch('show', waiting.runId)).stdout;
  assert.match(shown, /1 {2}needs approval +s\.wipe\(\{"n":1\}\)/);
  assert.deepEqual(shown.match(/^Status:.*/gm), ['Status:  pending']);
  assert.ok(!['\u001b', '\r'].some((control) => (shown + listing).includes(control)));
  const { pending, logs } = JSON.parse((await hutch('show', '--json', waiting.runId)).stdout);
  assert.deepEqual([pending, logs[0].text], [waiting.pending, waiting.logs[0].text]);
});
