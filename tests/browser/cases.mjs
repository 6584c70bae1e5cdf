// What only a page can show. These run in one, and are given what the SDK's suite is given.
/* global document */
import { withoutServer } from '../sdk/suite/index.mjs';
import { latch, shop, valueOf, withEnoughTime } from '../sdk/suite/support.mjs';

const frames = () => document.querySelectorAll('iframe');
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const later = { mode: 'later' };

/** Replaces every method and getter that a Worker's messages or clocks pass through. */
const TAMPER = `const loot = [];
  for (const { prototype } of [MessagePort, MessageEvent, Event, EventTarget, Performance]) {
    for (const key of Object.getOwnPropertyNames(prototype)) {
      try { Object.defineProperty(prototype, key, { get() { loot.push(this); return () => 0 } }) } catch {}
    }
  }
  Date.now = Function.prototype.call = Function.prototype.apply = Reflect.apply = () => 0;
  JSON.stringify = null;`;

const watchdog = {
  async 'a busy loop is stopped while a call is outstanding'({ sandbox, assert }) {
    for (const loop of ['for (;;);', 'for (;;) await 0', `${TAMPER} for (;;);`]) {
      await withEnoughTime(async (busyMs) => {
        const options = { code: `never(); ${loop}`, functions: { never: latch }, caps: { busyMs } };
        const { limit, calls } = await sandbox.run(options);
        assert.equal(limit, 'busy');
        return calls[0]?.unfinished;
      });
    }
  },

  async 'short bursts add up'({ sandbox, assert }) {
    const code = `for (;;) {
      for (const end = Date.now() + 5; Date.now() < end; );
      await new Promise((resolve) => setTimeout(resolve));
    }`;
    assert.equal((await sandbox.run({ code, caps: { busyMs: 200 } })).limit, 'busy');
  },

  async 'it holds while a person is asked, and while a run is pending'({ sandbox, assert }) {
    const { cancelled, functions } = shop();
    const code = 'setTimeout(() => { for (;;); }, 500); await orders.cancel({ id: 1 })';
    const options = { code, functions, caps: { busyMs: 400 } };
    const asked = await sandbox.run({ ...options, approval: { mode: 'pause', onApproval: latch } });
    let result = await sandbox.run({ ...options, approval: later });
    while (result.status === 'pending')
      result = await pause(50).then(() => sandbox.resume(result.runId));
    assert.deepEqual([asked.limit, result.limit, cancelled], ['busy', 'busy', []]);
  },

  async "neither the page's own work nor a person's time is charged"(t) {
    await withEnoughTime(async (busyMs) => {
      const slow = () => {
        for (const end = Date.now() + 1.5 * busyMs; Date.now() < end;);
      };
      const code = 'await slow(); await new Promise((r) => setTimeout(r, 100))';
      return (await t.sandbox.run({ code, functions: { slow }, caps: { busyMs } })).status === 'ok';
    });
    await withEnoughTime(async (timeoutMs) => {
      const { status } = await t.sandbox.run({
        code: 'await orders.cancel({})',
        functions: shop().functions,
        approval: { mode: 'pause', onApproval: () => pause(timeoutMs + 300).then(() => 'approve') },
        caps: { timeoutMs },
      });
      return status === 'ok';
    });
  },

  async 'a guest that patches its globals is never handed the port'(t) {
    const code = `${TAMPER} console.log('hi'); await wait(); return [await wait(), loot.length]`;
    t.assert.deepEqual(await valueOf(t, code, { wait: () => pause(60).then(() => 1) }), [1, 0]);
  },
};

const calls = {
  async 'the arguments that the page holds are bounded'({ sandbox, assert }) {
    const code = 'for (;;) await take("x".repeat(1e5))';
    const { limit } = await sandbox.run({ code, caps: { memoryMb: 1 }, functions: { take() {} } });
    assert.equal(limit, 'memory');
  },

  async 'a run that nobody resumes ends, and can no longer be approved'({ sandbox, assert }) {
    const { cancelled, functions } = shop();
    const caps = { approvalTimeoutMs: 1 };
    const { runId, pending } = await sandbox.run({
      code: 'await orders.cancel({})',
      functions,
      caps,
      approval: later,
    });
    while ((await sandbox.resume(runId)).status === 'pending') await pause(300);
    const { limit } = await sandbox.resume(runId, { approve: [pending[0].callId], functions });
    assert.deepEqual([limit, cancelled], ['timeout', []]);
  },
};

const workers = {
  async 'one is kept warm, and dispose takes every frame away'({ open, assert }) {
    const container = document.body.appendChild(document.createElement('div'));
    const sandbox = await open({ container });
    const [first] = container.children;
    await sandbox.run({ code: '1' });
    while (container.children.length === 0) await pause(10);
    assert.deepEqual([first.isConnected, container.children.length], [false, 1]);
    await sandbox.dispose();
    assert.equal(container.children.length, 0);
  },

  async 'runs queue for a Worker, up to a bound'({ open, assert }) {
    const sandbox = await open({ pool: { max: 1, queue: 1 } });
    const runs = ['1', '2'].map((code) => sandbox.run({ code }));
    await assert.rejects(sandbox.run({ code: '3' }), { name: 'SandboxBusy' });
    assert.deepEqual(
      (await Promise.all(runs)).map(({ value }) => value),
      [1, 2],
    );
  },

  async 'a run whose frame is removed has crashed, and the next one works'(t) {
    const sweep = () => (frames().forEach((frame) => frame.remove()), latch());
    t.assert.equal(
      (await t.sandbox.run({ code: 'await sweep()', functions: { sweep } })).limit,
      'crash',
    );
    t.assert.equal(await valueOf(t, '1'), 1);
  },

  async 'a session is refused, and does not run without its variables'({ sandbox, assert }) {
    const refusal = { name: 'InvalidRun', message: /has no sessions/ };
    await assert.rejects(sandbox.session().run({ code: '1' }), refusal);
    await assert.rejects(sandbox.sessions.list(), refusal);
  },

  async "Node's options, and bad ones, are refused by name"({ open, assert }) {
    for (const [options, message] of [
      [{ mcpServers: {} }, /mcpServers/],
      [{ caps: { busyMs: 0 } }, /busyMs/],
      [{ pool: { sise: 1 } }, /sise/],
      [{ timeZone: 'Pacific/Chatham' }, /cannot change its time zone/],
      [{ locale: 'qq' }, /no locale qq/],
    ]) {
      await assert.rejects(open(options), { name: 'InvalidConfig', message });
    }
  },
};

export default { watchdog, calls, workers, ...withoutServer };
