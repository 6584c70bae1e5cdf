import { latch, shop, valueOf, withEnoughTime } from './support.mjs';

const CANCEL_ALL = `const ids = await orders.list();
  return Promise.all(ids.map((id) => orders.cancel({ id }).catch((error) => error.name)))`;

export default {
  async 'a gated call is rejected by default'(t) {
    const { cancelled, functions } = shop();
    t.assert.deepEqual(await valueOf(t, CANCEL_ALL, functions), Array(3).fill('ApprovalRejected'));
    t.assert.deepEqual(cancelled, []);
  },

  async 'pause asks about each call of a batch, and only "approve" approves'({ sandbox, assert }) {
    const { cancelled, functions } = shop();
    const sizes = [];
    const onApproval = ({ input }, { batch }) => {
      sizes.push(batch.length);
      if (input.id === 3) throw new Error('the prompt broke');
      return input.id === 1 ? 'approve' : true;
    };
    const result = await sandbox.run({
      code: CANCEL_ALL,
      functions,
      approval: { mode: 'pause', onApproval },
    });
    assert.deepEqual(result.value, ['gone 1', 'ApprovalRejected', 'ApprovalRejected']);
    assert.deepEqual([sizes, cancelled], [[3, 3, 3], [1]]);
    assert.deepEqual(
      result.calls.map((call) => call.decision),
      [undefined, 'approved', 'rejected', 'rejected'],
    );
  },

  async 'a predicate gates some calls, in every mode'({ sandbox, assert }) {
    const code = `const refund = (amount) => shop['re-fund']({ amount }).catch((error) => error.name);
      return [await refund('5'), await refund('6'), ...await Promise.all(['7', '500', 'odd', ''].map(refund))]`;
    const validate = ({ amount }) => ({ value: { amount: Number(amount) } });
    const approval = async ({ amount }, { context }) => {
      if (Number.isNaN(amount)) throw new Error('the rule broke');
      return amount ? amount > context.limit : undefined;
    };
    const call = ({ amount }, { context }) => `${amount} for ${context.user}`;
    const functions = { 'shop.re-fund': { input: { '~standard': { validate } }, approval, call } };
    const options = { functions, context: { limit: 100, user: 'ada' } };
    const expected = ['5 for ada', '6 for ada', '7 for ada', ...Array(3).fill('ApprovalRejected')];
    assert.deepEqual((await sandbox.run({ code, ...options })).value, expected);

    const asked = [];
    const pause = { mode: 'pause', onApproval: ({ input }) => asked.push(input.amount) };
    assert.deepEqual((await sandbox.run({ code, ...options, approval: pause })).value, expected);
    assert.deepEqual(asked, ['500', 'odd', '']);

    const { runId, pending } = await sandbox.run({ code, ...options, approval: { mode: 'later' } });
    assert.deepEqual(
      pending.map(({ fn, input }) => [fn, input.amount]),
      asked.map((amount) => ['shop.re_fund', amount]),
    );
    const reject = pending.map(({ callId }) => callId);
    assert.deepEqual((await sandbox.resume(runId, { reject, ...options })).value, expected);
  },

  async 'a predicate that never answers does not outlast the signal'({ sandbox, assert }) {
    const controller = new AbortController();
    const approval = () => (setTimeout(() => controller.abort()), latch());
    const functions = { pay: { approval, call() {} } };
    const options = { functions, approval: { mode: 'later' }, signal: controller.signal };
    assert.equal((await sandbox.run({ code: 'pay()', ...options })).status, 'pending');
  },

  async 'the person sees the arguments that are sent, with nothing hidden'(t) {
    const { cancelled, functions } = shop();
    let shown;
    const onApproval = (call) => {
      shown = call.display;
      call.input.id = 'changed by the hook';
      return 'approve';
    };
    const code = String.raw`const order = { id: "a\u202e\u001b" };
      const call = orders.cancel(order); order.id = 'changed by the guest'; await call`;
    await valueOf(t, code, functions, { approval: { mode: 'pause', onApproval } });
    t.assert.equal(shown, String.raw`orders.cancel({"id":"a\u202e\u001b"})`);
    t.assert.deepEqual(cancelled, ['a\u202e\u001b']);
  },

  async 'a question that goes unanswered is withdrawn, and the next is asked'(t) {
    const code = `for (const id of [1, 2]) await orders.cancel({ id }).catch(() => {});
      return await withdrawn()`;
    await withEnoughTime(async (approvalTimeoutMs) => {
      const signals = [];
      const onApproval = (_, { signal }) => (signals.push(signal), latch());
      const options = { approval: { mode: 'pause', onApproval }, caps: { approvalTimeoutMs } };
      const functions = { ...shop().functions, withdrawn: () => signals.map((s) => s.aborted) };
      const withdrawn = await valueOf(t, code, functions, options);
      t.assert.ok(withdrawn.every(Boolean));
      return withdrawn.length === 2;
    });
  },

  async 'an abort ends the question'({ sandbox, assert }) {
    const { cancelled, functions } = shop();
    const controller = new AbortController();
    const ended = latch();
    let asked = 0;
    const onApproval = async (_, { signal }) => {
      asked++;
      signal.addEventListener('abort', ended.resolve);
      controller.abort();
      return ended.then(() => 'approve');
    };
    const approval = { mode: 'pause', onApproval };
    const result = await sandbox.run({
      code: CANCEL_ALL,
      functions,
      approval,
      signal: controller.signal,
    });
    await ended;
    assert.deepEqual([result.status, asked, cancelled], ['aborted', 1, []]);
  },
};
