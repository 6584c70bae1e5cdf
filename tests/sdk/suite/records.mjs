// Idempotency keys, `sandbox.runs`, `sandbox.grants` and the code tool.
import { latch, shop } from './support.mjs';

const later = { mode: 'later' };
const CANCEL = 'return await orders.cancel({ id: 1 })';

export default {
  async 'a repeated key runs once, and cannot be used for other code'({ sandbox, assert }) {
    let paid = 0;
    const functions = { pay: { durable: true, call: () => ++paid } };
    const request = { idempotencyKey: '"order 7" für 注文', code: 'return pay()', functions };
    const results = await Promise.all([sandbox.run(request), sandbox.run(request)]);
    for (const { runId, value } of [...results, await sandbox.run(request)]) {
      assert.deepEqual([runId, value], [results[0].runId, 1]);
    }
    await assert.rejects(sandbox.run({ ...request, code: 'pay()' }), { name: 'InvalidRun' });
    await assert.rejects(sandbox.run({ ...request, idempotencyKey: '' }), { name: 'InvalidRun' });
    assert.equal(paid, 1);
  },

  async 'a repeated key finds its run waiting, and then ended'({ sandbox, assert }) {
    const { cancelled, functions } = shop();
    const request = { idempotencyKey: 'waits', code: CANCEL, functions, approval: later };
    const { runId, pending } = await sandbox.run(request);
    assert.deepEqual((await sandbox.run(request)).pending, pending);
    await sandbox.resume(runId, { approve: [pending[0].callId], functions });
    assert.deepEqual([(await sandbox.run(request)).value, cancelled], ['gone 1', [1]]);
  },

  async 'runs are listed newest first, read and cancelled'({ sandbox, assert }) {
    const { cancelled, functions } = shop();
    const ids = [];
    for (const n of [1, 2, 3]) {
      const options = { code: CANCEL, input: new Date(n), functions, approval: later };
      ids.unshift((await sandbox.run(options)).runId);
      // Runs of the same millisecond have no order.
      for (const now = Date.now(); Date.now() < now + 2;);
    }
    const first = await sandbox.runs.list({ status: 'pending', limit: 2 });
    const second = await sandbox.runs.list({ status: 'pending', limit: 1, after: first.next });
    assert.deepEqual(
      [...first.runs, ...second.runs].map(({ runId, status, preview }) => [runId, status, preview]),
      ids.map((runId) => [runId, 'pending', CANCEL]),
    );

    const { code, input, pending } = await sandbox.runs.get(ids[0]);
    assert.deepEqual([code, input, pending[0].input], [CANCEL, new Date(3), { id: 1 }]);
    assert.equal((await sandbox.runs.cancel(ids[0])).status, 'aborted');
    const resumed = await sandbox.resume(ids[0], { approve: [pending[0].callId], functions });
    assert.deepEqual([resumed.status, cancelled], ['aborted', []]);
  },

  async 'a run that is under way can be cancelled by its id'({ sandbox, assert }) {
    const cancelled = latch();
    const wait = (_, { runId }) => sandbox.runs.cancel(runId).then(cancelled.resolve);
    const code = 'await wait(); await new Promise((resolve) => setTimeout(resolve, 30_000))';
    assert.equal((await sandbox.run({ code, functions: { wait } })).status, 'aborted');
    await cancelled;
  },

  async 'a bad query is refused by name'({ sandbox, assert }) {
    for (const runId of ['0'.repeat(20), '..']) {
      await assert.rejects(sandbox.runs.get(runId), { name: 'UnknownRun' });
      await assert.rejects(sandbox.runs.cancel(runId), { name: 'UnknownRun' });
    }
    for (const options of [{ status: 'done' }, { limit: 0 }, { tenant: null }, { page: 1 }]) {
      const message = new RegExp(Object.keys(options)[0]);
      await assert.rejects(sandbox.runs.list(options), { name: 'InvalidRun', message });
    }
  },

  async 'a grant is listed, and can be revoked'({ sandbox, assert }) {
    const functions = { 'mail.$löschen': { approval: true, call() {} } };
    const run = (approval) => sandbox.run({ code: 'await mail.$löschen()', functions, approval });
    const always = { mode: 'pause', onApproval: () => ({ decision: 'approve', scope: 'always' }) };
    for (const nameOf of [({ id }) => id, ({ fn }) => fn, () => '*']) {
      await run(always);
      const grant = (await sandbox.grants.list()).find(({ fn }) => fn === 'mail.$löschen');
      assert.ok((await sandbox.grants.revoke(nameOf(grant))).some(({ id }) => id === grant.id));
      assert.equal((await run()).error.name, 'ApprovalRejected');
    }
    assert.deepEqual(await sandbox.grants.revoke('mail.$löschen'), []);
  },

  async 'the code tool gives waiting calls as JSON, and another resumes them'(t) {
    const { cancelled, functions } = shop();
    const make = () => t.hutch.createCodeTool({ sandbox: t.sandbox, functions });
    t.assert.match(make().description, /^Runs a JavaScript[^]*cancel\(/);
    const output = await make().execute({
      code: 'return orders.cancel({ id: 2n })',
      retryOf: null,
    });
    const { runId, pending } = JSON.parse(JSON.stringify(output));
    t.assert.equal(pending[0].display, `orders.cancel(${JSON.stringify(pending[0].input)})`);
    const resumed = await make().resume(runId, { approve: [pending[0].callId] });
    t.assert.deepEqual([resumed, cancelled], [{ ok: true, result: 'gone 2' }, [2n]]);
  },

  async 'a code tool without a tenant retries only the runs that it gave out'(t) {
    const make = (balance) =>
      t.hutch.createCodeTool({ sandbox: t.sandbox, functions: { balance: () => balance } });
    const [own, other] = [make(999), make(1)];
    const { runId: retryOf } = await own.execute({ code: 'await balance(); slip' });
    const retry = { code: 'return balance()', retryOf };
    t.assert.match((await other.execute(retry)).error, /^UnknownRun/);
    t.assert.deepEqual((await own.execute(retry)).calls, [{ fn: 'balance', outcome: 'replayed' }]);
  },
};

/** Not for a server, where the token sets the tenant. */
export const tenants = {
  async "one tenant cannot reach another's run"({ sandbox, assert }) {
    const { cancelled, functions } = shop();
    const failed = await sandbox.run({ tenant: 'a', code: 'await orders.list(); slip', functions });
    const { runId, pending } = await sandbox.run({
      tenant: 'a',
      code: CANCEL,
      functions,
      approval: later,
    });
    const approve = [pending[0].callId];
    for (const tenant of ['b', undefined]) {
      for (const attempt of [
        () => sandbox.run({ tenant, code: '1', retryOf: failed.runId }),
        () => sandbox.resume(runId, { tenant, approve, functions }),
        () => sandbox.runs.get(runId, { tenant }),
        () => sandbox.runs.cancel(runId, { tenant }),
      ]) {
        await assert.rejects(attempt(), { name: 'UnknownRun' });
      }
      const { runs } = await sandbox.runs.list({ tenant });
      assert.ok(runs.every((run) => run.tenant === tenant));
    }
    assert.deepEqual(cancelled, []);
    assert.equal((await sandbox.runs.list({ tenant: 'a' })).runs[0].runId, runId);
    assert.equal(
      (await sandbox.resume(runId, { tenant: 'a', approve, functions })).value,
      'gone 1',
    );
  },

  async 'keys and grants are each tenant’s own, and functions learn the tenant'({
    sandbox,
    assert,
  }) {
    const functions = { who: { approval: true, call: (_, { tenant }) => tenant } };
    const always = { mode: 'pause', onApproval: () => ({ decision: 'approve', scope: 'always' }) };
    const run = (tenant, options) => sandbox.run({ tenant, code: 'who()', functions, ...options });
    assert.equal((await run('c', { approval: always, idempotencyKey: 'k' })).value, 'c');
    assert.equal((await run('d', { idempotencyKey: 'k' })).error.name, 'ApprovalRejected');
    assert.deepEqual(await sandbox.grants.revoke('*', { tenant: 'd' }), []);
    assert.equal((await run('c')).value, 'c');
    for (const tenant of [null, '', 7]) await assert.rejects(run(tenant), { name: 'InvalidRun' });
  },

  async "a code tool retries only its tenant's runs"({ hutch, sandbox, assert }) {
    const functions = { balance: { approval: () => false, call: (_, { tenant }) => tenant } };
    const make = () => hutch.createCodeTool({ sandbox, functions, tenant: ({ user }) => user });
    const as = (user) => ({ context: { user } });
    const { runId: retryOf } = await make().execute({ code: 'await balance(); slip' }, as('e'));
    const retry = { code: 'return balance()', retryOf };
    assert.match((await make().execute(retry, as('f'))).error, /^UnknownRun/);
    assert.equal((await make().execute(retry, as('e'))).result, 'e');
    await assert.rejects(make().execute(retry, as(undefined)), { name: 'InvalidRun' });
  },
};
