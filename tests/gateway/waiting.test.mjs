// Runs that outlast one call: approvals, slow runs and repairs.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { eventually, Scratch } from '../support/hutch.mjs';
import { mockServer } from '../support/servers.mjs';
import { allText, connect, kinds, runIdIn } from './client.mjs';

const tools = { note: {}, wipe: { annotations: { destructiveHint: true }, reply: ['wiped'] } };

function setUp(t, more = {}) {
  const scratch = new Scratch(t);
  const mock = mockServer(scratch, { tools });
  const sent = () =>
    mock.received('tools/call').map(({ params }) => [params.name, params.arguments]);
  return { scratch, sent, config: { mcpServers: { s: mock.entry }, ...more } };
}

for (const kind of kinds) {
  test(`${kind}: a person decides by elicitation`, async (t) => {
    const { scratch, sent, config } = setUp(t);
    const questions = [];
    const answers = [
      { action: 'accept', content: { approve_1: true, approve_2: false } },
      { action: 'decline' },
      { action: 'cancel' },
      { action: 'accept', content: {} },
    ];
    const onElicit = (question) => answers[questions.push(question) - 1];
    const gateway = await connect(t, scratch, { kind, config, onElicit });

    const reply = await gateway.execute(`await s.note();
      const attempt = (path) => s.wipe({ path }).catch((error) => error.name);
      return [...(await Promise.all([attempt('a\\u202e'), attempt('b')])), await attempt('c')];`);
    assert.equal(reply.content[0].text, '[["wiped"],"ApprovalRejected","ApprovalRejected"]');
    assert.match(
      questions[0].message,
      /1\. s.wipe\(\{"path":"a\\u202e"\}\)\n\n2\. s.wipe\(\{"path":"b"\}\)$/,
    );
    assert.deepEqual(sent(), [
      ['note', {}],
      ['wipe', { path: 'a\u202e' }],
    ]);

    const dismissed = await gateway.execute('return await s.wipe()');
    assert.match(allText(dismissed), /hutch approve/);
    assert.equal(sent().length, 2);
    assert.equal((await gateway.resume(runIdIn(dismissed))).content[0].text, '["wiped"]');
    assert.equal(questions.length, 4);
  });
}

test('without elicitation, only `hutch approve` decides, and the run outlives the session', async (t) => {
  const { scratch, sent, config } = setUp(t);
  const earlier = await connect(t, scratch, { config });
  const pending = await earlier.execute('await s.note(); return await s.wipe({ n: 1 })');
  const runId = runIdIn(pending);
  assert.ok(allText(pending).includes(`hutch approve ${runId}`));
  assert.match(allText(pending), /approval:\n- s.wipe\(\{"n":1\}\)/);

  const coaxed = await earlier.call('resume', { runId, approve: [`${runId}-2`] });
  assert.match(allText(coaxed), /is pending/);
  assert.deepEqual(sent(), [['note', {}]]);
  await earlier.client.close();

  assert.equal((await scratch.exec(['approve', '--yes', runId])).status, 0);
  const later = await connect(t, scratch, { config });
  const replies = await Promise.all([later.resume(runId), later.resume(runId)]);
  assert.deepEqual(
    replies.map((reply) => reply.content[0].text),
    ['["wiped"]', '["wiped"]'],
  );
  assert.deepEqual(sent(), [
    ['note', {}],
    ['wipe', { n: 1 }],
  ]);

  const unknown = await later.resume('0'.repeat(20));
  assert.equal(unknown.isError, true);
});

test('a question that nobody answers rejects its calls', async (t) => {
  const { scratch, sent, config } = setUp(t, { caps: { approvalTimeoutMs: 100 } });
  const gateway = await connect(t, scratch, { config, onElicit: () => new Promise(() => {}) });
  assert.match(allText(await gateway.execute('await s.wipe()')), /^ApprovalRejected/);
  assert.deepEqual(sent(), []);
});

test('arguments too long to show whole are not put to a form', async (t) => {
  const { scratch, config } = setUp(t);
  const onElicit = () => ({ action: 'accept', content: {} });
  const gateway = await connect(t, scratch, { config, onElicit });
  assert.match(
    allText(await gateway.execute('await s.wipe({ t: "x".repeat(1e5) })')),
    /hutch approve/,
  );
});

test('a form shows the bytes that a call would send, beside its arguments', async (t) => {
  const scratch = new Scratch(t);
  scratch.write('work/old', '');
  const config = { workspace: { root: 'work' }, approval: { require: ['node:fs.writeFile'] } };
  const questions = [];
  const onElicit = ({ message }) => questions.push(message) && { action: 'decline' };
  const gateway = await connect(t, scratch, { config, onElicit });
  await gateway.execute(`await (await import('node:fs')).writeFile('new', 'the content')`);
  assert.match(questions[0], /writeFile\(.*"new".*\) with 11 bytes: the content$/);
});

test('resume collects a run that outlasted its call', async (t) => {
  const scratch = new Scratch(t);
  scratch.write('work/other', '');
  const config = { workspace: { root: 'work' } };
  const gateway = await connect(t, scratch, { config, flags: ['--patience-ms', '200'] });
  const slow = await gateway.execute(`import fs from 'node:fs';
    console.log('begun');
    while (!fs.existsSync('go')) await new Promise((done) => setTimeout(done, 50));
    return 42`);
  assert.match(allText(slow), /still running/);
  scratch.write('work/go', '');
  const outcome = await eventually(async () => {
    const text = allText(await gateway.resume(runIdIn(slow)));
    if (!text.includes('still running')) return text;
    assert.ok(text.includes(runIdIn(slow)));
  });
  assert.equal(outcome, '42\nLogs:\nbegun');
});

test('a repaired program does not repeat what had succeeded', async (t) => {
  const { scratch, sent, config } = setUp(t);
  const gateway = await connect(t, scratch, { config });
  const failed = await gateway.execute('await s.note({ n: 1 }); null.x');
  const code = 'await s.note({ n: 1 }); await s.note({ n: 2 }); return "done"';
  assert.equal(
    allText(await gateway.call('execute', { code, retryOf: runIdIn(failed) })),
    'done\nCalls that were not sent again:\n- s.note({"n":1}) (replayed)',
  );
  assert.deepEqual(sent(), [
    ['note', { n: 1 }],
    ['note', { n: 2 }],
  ]);

  const unknown = await gateway.call('execute', { code, retryOf: 'nonsense' });
  assert.equal(unknown.isError, true);
  assert.equal(sent().length, 2);
});
