// What a decision covers beyond its call, and what a rejection can say.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { allText, connect, kinds as clients, runIdIn } from '../gateway/client.mjs';
import { Shop, idsOf, kinds, openStore } from '../store/support.mjs';
import { Scratch, eventually } from '../support/hutch.mjs';
import { mockServer } from '../support/servers.mjs';

const LOOP = 'for (const n of [1, 2, 3]) await shop.pay(n); return "paid"';

async function setUp(t, kind = 'sqlite') {
  const shop = new Shop();
  shop.functions.push({ name: 'shop.refund', approval: true });
  const store = await openStore(t, kind);
  const grants = async () => JSON.parse((await store.hutch('grants', '--json')).stdout);
  const host = store.start(shop);
  const approve = (run, scope) => host.resume(run.runId, { approve: idsOf(run), scope });
  return { shop, store, host, grants, approve };
}

test('the scope run covers one function, across later waits, and no other run', async (t) => {
  const { shop, host, approve } = await setUp(t);
  const code = 'await shop.pay(1); await shop.pay(2); await shop.refund(3); await shop.pay(4)';
  const second = await approve(await host.run(code), 'run');
  assert.equal(second.pending[0].fn, 'shop.refund');
  assert.equal((await approve(second)).status, 'ok');
  assert.deepEqual(shop.inputsOf('pay'), [1, 2, 4]);
  assert.equal((await host.run(code)).status, 'pending');
});

test('the scope run covers the calls that wait already, but not a rejected one', async (t) => {
  const { shop, host } = await setUp(t);
  const run = await host.run('await Promise.allSettled([1, 2, 3].map((n) => shop.pay(n)))');
  const [first, second] = idsOf(run);
  const result = await host.resume(run.runId, { approve: [first], reject: [second], scope: 'run' });
  assert.deepEqual([result.status, shop.inputsOf('pay')], ['ok', [1, 3]]);
});

for (const kind of kinds) {
  describe(kind, () => {
    test('the scope always holds in other processes until it is revoked', async (t) => {
      const { shop, store, host, grants, approve } = await setUp(t, kind);
      assert.equal((await approve(await host.run(LOOP), 'always')).value, 'paid');
      assert.equal((await store.start(shop).run(LOOP, { approval: 'deny' })).value, 'paid');
      assert.equal((await host.run('await shop.refund(1)')).status, 'pending');
      const [grant, ...others] = await grants();
      assert.deepEqual([grant.fn, others], ['shop.pay', []]);
      assert.equal((await store.hutch('grants', 'revoke', grant.id)).status, 0);
      assert.equal((await store.hutch('grants', 'revoke', grant.id)).status, 1);
      assert.equal((await host.run(LOOP)).status, 'pending');
    });

    test('a paused run takes a scope too', async (t) => {
      const { host, grants } = await setUp(t, kind);
      let questions = 0;
      host.onMessage = ({ method, params }) => {
        if (method !== 'approval') return;
        questions++;
        const approve = params.calls.map(({ callId }) => callId);
        host.send({ method: 'decide', params: { run: params.run, approve, scope: 'always' } });
      };
      assert.equal((await host.run(LOOP, { approval: 'pause' })).value, 'paid');
      assert.deepEqual([questions, (await grants()).length], [1, 1]);
    });
  });
}

test('a grant lapses when the schema changes, and stays lapsed', async (t) => {
  const { shop, host, grants, approve } = await setUp(t);
  const pay = shop.functions.find(({ name }) => name === 'shop.pay');
  await approve(await host.run(LOOP), 'always');
  pay.input = { type: 'number' };
  assert.equal((await host.run(LOOP)).status, 'pending');
  delete pay.input;
  assert.deepEqual([(await host.run(LOOP)).status, await grants()], ['pending', []]);
});

test('no grant beats deny, and none outlasts its run against require', async (t) => {
  const { shop, store, host, grants, approve } = await setUp(t);
  const under = (approval) =>
    store.start(shop, store.scratch.write('strict.json', { store: store.location, approval }));
  const strict = under({ require: ['shop.*'] });
  const first = await strict.run(LOOP);
  assert.equal(first.pending[0].required, true);
  const result = await strict.resume(first.runId, { approve: idsOf(first), scope: 'always' });
  assert.deepEqual([result.value, await grants()], ['paid', []]);

  await approve(await host.run(LOOP), 'always');
  assert.equal((await strict.run(LOOP)).status, 'pending');
  assert.equal((await under({ deny: ['shop.pay'] }).run(LOOP)).status, 'error');
  assert.equal(shop.inputsOf('pay').length, 6);
});

test('a decision that lost to a rejection makes no grant', async (t) => {
  const { host, grants, approve } = await setUp(t);
  const run = await host.run(LOOP);
  await host.resume(run.runId, { reject: idsOf(run) });
  await assert.rejects(approve(run, 'always'), /already rejected/);
  await assert.rejects(approve(run, 'forever'), /scope/);
  assert.deepEqual(await grants(), []);
});

test('a rejection can give a reason, and can stop the run', async (t) => {
  const { shop, store, host } = await setUp(t);
  const code =
    'return Promise.all([1, 2].map((n) => shop.pay(n).catch((e) => [e.reason, e.message])))';
  const told = await host.run(code);
  await store.hutch('reject', '--reason', 'over budget', told.runId);
  assert.deepEqual((await host.resume(told.runId)).value[1], [
    'over budget',
    "shop.pay needs a person's approval, which was refused: over budget",
  ]);

  const run = await host.run(code);
  const [approve, reject] = idsOf(run).map((id) => [id]);
  const stopped = await host.resume(run.runId, { approve, reject, reason: 'no', stop: true });
  assert.deepEqual([stopped.status, stopped.error.name], ['aborted', 'ApprovalRejected']);
  assert.match(stopped.error.message, /stopped the run: no$/);

  host.onMessage = ({ method, params }) => {
    if (method !== 'approval') return;
    const [approve, reject] = params.calls.map(({ callId }) => [callId]);
    host.send({ method: 'decide', params: { run: params.run, approve, reject, stop: true } });
  };
  assert.equal((await host.run(code, { approval: 'pause' })).status, 'aborted');
  assert.deepEqual(shop.calls, []);
});

function setUpGateway(t) {
  const scratch = new Scratch(t);
  const mock = mockServer(scratch, { tools: { wipe: { annotations: {} } } });
  const forms = [];
  const open = (answer, options) =>
    connect(t, scratch, {
      config: { mcpServers: { s: mock.entry } },
      onElicit: (form) => forms.push(form) && answer(form),
      ...options,
    });
  return { scratch, mock, forms, open };
}

const accept = (content) => () => ({ action: 'accept', content });

for (const kind of clients) {
  test(`${kind}: the scope connection lasts until the client leaves`, async (t) => {
    const { forms, open } = setUpGateway(t);
    const first = await open(accept({ scope: 'connection' }), { kind });
    for (const n of [1, 2])
      assert.equal(allText(await first.execute(`await s.wipe(); return ${n}`)), String(n));
    assert.equal(forms.length, 1);
    const second = await open(accept({ approve: false, reason: 'not today' }), { kind });
    assert.match(allText(await second.execute('await s.wipe()')), /refused: not today/);
  });
}

test('a grant lapses when the annotations change', async (t) => {
  const { mock, forms, open } = setUpGateway(t);
  const wipe = async () => (await open(accept({ scope: 'always' }))).execute('await s.wipe()');
  await wipe();
  await wipe();
  assert.equal(forms.length, 1);
  mock.become({ tools: { wipe: { annotations: { idempotentHint: false } } } });
  await wipe();
  assert.equal(forms.length, 2);
});

test('one form titles each of 50 calls by its function and leading argument', async (t) => {
  const { mock, forms, open } = setUpGateway(t);
  const gateway = await open(accept({ approve_50: false }));
  await gateway.execute(`await Promise.allSettled(
    Array.from({ length: 50 }, (_, n) => s.wipe({ force: true, path: 'logs/' + n })))`);
  const [{ message, requestedSchema }] = forms;
  assert.match(message, /^A program asks to call:\n\n50 × s.wipe, on .*mock-server/);
  assert.equal(Object.keys(requestedSchema.properties)[0], 'scope');
  assert.equal(requestedSchema.properties.approve_8.title, '8. s.wipe "logs/7"');
  assert.deepEqual([forms.length, mock.received('tools/call').length], [1, 49]);
});

test('a form that outlasts the patience gives the id, and its answer still counts', async (t) => {
  const { mock, forms, open } = setUpGateway(t);
  let answer;
  const later = new Promise((resolve) => (answer = resolve));
  const gateway = await open(() => later, { flags: ['--patience-ms', '300'] });
  const runId = runIdIn(await gateway.execute('await s.wipe(); return "wiped"'));
  await eventually(async () => /form is open/.test(allText(await gateway.resume(runId))));
  assert.match(allText(await gateway.resume(runId)), /is pending|still running/);
  answer({ action: 'accept', content: {} });
  await eventually(() => mock.received('tools/call').length);
  await eventually(async () => allText(await gateway.resume(runId)) === 'wiped');
  assert.equal(forms.length, 1);
});
