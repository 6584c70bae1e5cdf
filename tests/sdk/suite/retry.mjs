// A retry never repeats an effect, and never succeeds on a read that is no longer true.
import { latch } from './support.mjs';

/** `tab.open` is an effect, and `tab.read` shows the page that is open. */
function tab({ sandbox }) {
  const state = { page: 0, opened: [], reads: 0 };
  const functions = {
    'tab.open': (page) => void state.opened.push((state.page = page)),
    'tab.read': { readOnly: true, call: () => (state.reads++, state.page) },
    'mail.send': () => 'sent',
  };
  const run = (code, retryOf) => sandbox.run({ code, functions, retryOf });
  const fail = async (code) => (await run(`${code}; null.x`)).runId;
  return { state, run, fail };
}

const scrape = (selector) =>
  `const seen = []; for (const n of [1, 2, 3]) { await tab.open(n); seen.push(await tab.read('${selector}')) }`;

export default {
  async 'a retry does not repeat what succeeded, whatever the order of keys'({ sandbox, assert }) {
    let sent = 0;
    const functions = { send: { durable: true, call: () => ({ at: new Date(++sent) }) } };
    const failed = await sandbox.run({
      code: 'return (await send({ a: 1, b: 2 })).at.oops()',
      functions,
    });
    const fixed = 'return (await send({ b: 2, a: 1 })).at.getTime()';
    const retry = await sandbox.run({ code: fixed, functions, retryOf: failed.runId });
    assert.deepEqual(
      [failed.status, retry.value, retry.calls[0].decision, sent],
      ['error', 1, 'replayed', 1],
    );
  },

  async 'a retry never resends an effect whose outcome is unknown'({ sandbox, assert }) {
    for (const durable of [true, false]) {
      const controller = new AbortController();
      const pay = { durable, call: () => (controller.abort(), latch()) };
      const functions = { pay, note: { durable: true, call() {} } };
      const options = { code: 'await note(); await pay(5).catch(() => pay(5))', functions };
      const { runId } = await sandbox.run({ ...options, signal: controller.signal });
      const retry = await sandbox.run({ ...options, retryOf: runId });
      assert.equal(retry.error.name, 'OutcomeUnknown');
    }
  },

  async 'a read is sent again, and may differ once no recorded effect lies ahead'(t) {
    const { state, run, fail } = tab(t);
    const failed = await fail('await tab.open(1); await tab.read()');
    state.page = 7;
    const retry = await run('await tab.open(1); return tab.read()', failed);
    t.assert.deepEqual(t.hutch.toToolOutput(retry), {
      ok: true,
      result: 7,
      calls: [{ fn: 'tab.open', outcome: 'replayed' }],
    });
    t.assert.deepEqual([state.opened, state.reads], [[1], 2]);
  },

  async 'a read that gives the same answer lets the retry go on'(t) {
    const { state, run, fail } = tab(t);
    const code = 'await tab.open(1); await tab.read(); await tab.open(1)';
    const retry = await run(`await tab.read('new'); ${code}`, await fail(code));
    t.assert.deepEqual([retry.status, state.opened, state.reads], ['ok', [1, 1], 3]);
  },

  async 'a read from a namespace that is further on is a conflict, which cannot be caught'(t) {
    for (const [selector, cause] of [
      ['h1', 'now gives another answer'],
      ['h2', 'is a new read'],
    ]) {
      const { state, run, fail } = tab(t);
      const code = `try { ${scrape(selector)} return seen } catch { return 'caught' }`;
      const retry = await run(code, await fail(scrape('h1')));
      t.assert.deepEqual([retry.status, retry.error.name], ['error', 'RetryConflict']);
      t.assert.equal(
        retry.error.message,
        `tab.read ${cause}, while tab already has effects of the failed run that this program ` +
          'has not reached. Write a program for the rest of the work, and run it without retryOf. ' +
          'These calls had taken effect:\n- tab.open(1)\n- tab.open(2)\n- tab.open(3)',
      );
      const { runId, advice } = t.hutch.toToolOutput(retry);
      t.assert.deepEqual([runId, /^Do not retry/.test(advice)], [undefined, true]);
      t.assert.equal((await run(code, retry.runId)).error.name, 'RetryConflict');
      t.assert.deepEqual(state.opened, [1, 2, 3]);
    }
  },

  async 'a read that has changed before the first recorded effect is a conflict too'(t) {
    const { state, run, fail } = tab(t);
    const code = 'await tab.read(); await tab.open(1)';
    const retry = await run(code, await fail(code));
    t.assert.deepEqual([retry.error?.name, state.opened], ['RetryConflict', [1]]);
  },

  async 'a new effect waits for the recorded ones of its namespace, or is a conflict'(t) {
    const { state, run, fail } = tab(t);
    const failed = await fail('await tab.open(2); await tab.open(4)');
    for (const code of ['await tab.open(0); await tab.open(2)', 'void tab.open(0); return 1']) {
      t.assert.match((await run(code, failed)).error.message, /^tab.open is a new effect/);
    }
    t.assert.equal((await run('await mail.send()', failed)).value, 'sent');
    await run('await Promise.all([5, 4, 3, 2].map((n) => tab.open(n)))', failed);
    t.assert.deepEqual(state.opened, [2, 4, 5, 3]);
  },

  async 'a retry of a retry inherits each effect once'(t) {
    const { state, run, fail } = tab(t);
    const second = await run('await tab.open(1); null.x', await fail('await tab.open(1)'));
    await run('await tab.open(1); await tab.open(1)', second.runId);
    t.assert.deepEqual(state.opened, [1, 1]);
  },
};
