import { latch, valueOf } from './support.mjs';

export default {
  async 'a run gives its value, logs, calls and stats'({ sandbox, assert }) {
    const result = await sandbox.run({
      code: 'console.warn("n is", input.n); return await math.double(input.n)',
      input: { n: 21 },
      functions: { 'math.double': (n) => n * 2 },
    });
    assert.deepEqual([result.status, result.value, result.stats.opsUsed], ['ok', 42, 1]);
    assert.match(result.runId, /^\w+$/);
    assert.deepEqual(
      result.logs.map(({ level, text }) => [level, text]),
      [['warn', 'n is 21']],
    );
    assert.deepEqual(
      result.calls.map(({ seq, fn, input, ok }) => [seq, fn, input, ok]),
      [[1, 'math.double', 21, true]],
    );
  },

  async 'a run may have its own locale'(t) {
    const code = `[(1234.5).toLocaleString(), [1000n].toLocaleString(), new Intl.ListFormat('qq').format('ab'),
      (1234.5).toLocaleString('en'), Intl.NumberFormat().resolvedOptions().locale]`;
    const expected = ['1.234,5', '1.000', 'a und b', '1,234.5', 'de'];
    t.assert.deepEqual(await valueOf(t, code, {}, { locale: 'de' }), expected);
    await t.assert.rejects(t.sandbox.run({ code, locale: 'de_DE' }), { name: 'InvalidRun' });
  },

  async 'nothing is kept between runs'(t) {
    await valueOf(t, 'globalThis.kept = 1');
    t.assert.equal(await valueOf(t, 'return typeof kept'), 'undefined');
  },

  async 'caps end a run, and the next one works'(t) {
    let sent = 0;
    const functions = { ping: () => ++sent, big: () => 'x'.repeat(2000), never: () => latch() };
    for (const [limit, code, caps] of [
      ['ops', 'for (;;) try { await ping() } catch {}', { maxOps: 3 }],
      ['busy', 'for (;;);', { busyMs: 50 }],
      ['timeout', 'await never()', { timeoutMs: 100 }],
      ['output', 'await big()', { maxOutputBytes: 1000 }],
      ['output', 'return "é".repeat(600)', { maxOutputBytes: 1000 }],
      ['input', `1 // ${'é'.repeat(600)}`, { maxInputBytes: 1000 }],
      ['input', 'await ping("x".repeat(2000))', { maxInputBytes: 1000 }],
    ]) {
      const result = await t.sandbox.run({ code, functions, caps });
      t.assert.deepEqual([result.status, result.limit], ['limit', limit]);
      const [[cap, most]] = Object.entries(caps);
      t.assert.match(result.error.message, new RegExp(`than ${most} \\w+ \\(${cap}\\)$`));
    }
    t.assert.equal(sent, 3);
    t.assert.equal(await valueOf(t, 'return 1'), 1);
  },

  async 'calls past maxConcurrentOps wait their turn'(t) {
    let [open, most] = [0, 0];
    const allMade = latch();
    const work = async () => {
      most = Math.max(most, ++open);
      await allMade;
      open--;
    };
    const code = 'const all = [1, 2, 3, 4, 5].map(work); console.log(); await Promise.all(all)';
    await valueOf(t, code, { work }, { caps: { maxConcurrentOps: 2 }, onLog: allMade.resolve });
    t.assert.equal(most, 2);
  },

  async 'logs and calls are told while the run goes on'(t) {
    const [logged, called] = [latch(), latch()];
    const functions = { first: () => 1, wait: () => Promise.all([logged, called]) };
    const listeners = {
      onLog: ({ text }) => logged.resolve(text),
      onCall: ({ fn }) => called.resolve(fn),
    };
    const code = 'console.log("hi"); await first(); return await wait()';
    t.assert.deepEqual(await valueOf(t, code, functions, listeners), ['hi', 'first']);
  },

  async 'a signal aborts the run and its open call'({ sandbox, assert }) {
    const controller = new AbortController();
    const told = latch();
    const wait = (_, { signal }) => {
      signal.addEventListener('abort', told.resolve);
      controller.abort();
      return latch();
    };
    const result = await sandbox.run({
      code: 'await wait()',
      functions: { wait },
      signal: controller.signal,
    });
    assert.deepEqual([result.status, result.calls[0].unfinished], ['aborted', true]);
    await told;
  },

  async 'an aborted signal runs nothing'({ sandbox, assert }) {
    let sent = 0;
    const options = { code: 'await ping()', functions: { ping: () => sent++ } };
    const result = await sandbox.run({ ...options, signal: AbortSignal.abort() });
    assert.deepEqual([result.status, sent], ['aborted', 0]);
  },

  async 'runs overlap, and each has its own functions'(t) {
    const all = latch();
    let arrived = 0;
    const runs = [0, 1, 2, 3].map((n) => {
      const who = () => {
        if (++arrived === 4) all.resolve();
        return all.then(() => n);
      };
      return valueOf(t, 'return await who()', { who });
    });
    t.assert.deepEqual(await Promise.all(runs), [0, 1, 2, 3]);
  },

  async 'a host function may start a run'(t) {
    const inner = (code) => valueOf(t, code);
    t.assert.equal(await valueOf(t, 'return await inner("return 6 * 7")', { inner }), 42);
  },

  async 'bad options are refused by name'({ sandbox, assert }) {
    for (const [options, message] of [
      [{ code: 5 }, /code/],
      [{ code: '', fuctions: {} }, /fuctions/],
      [{ code: '', caps: { timeout: 5 } }, /timeout/],
      [{ code: '', caps: { timeoutMs: -1 } }, /timeoutMs/],
      [{ code: '', caps: { maxOps: NaN } }, /maxOps/],
      [{ code: '', approval: { mode: 'pause' } }, /onApproval/],
    ]) {
      await assert.rejects(sandbox.run(options), { name: 'InvalidRun', message });
    }
  },

  async 'dispose aborts what runs, and refuses more'({ open, assert }) {
    const sandbox = await open();
    const started = latch();
    const wait = () => (started.resolve(), latch());
    const run = sandbox.run({ code: 'await wait()', functions: { wait } });
    await started;
    await Promise.all([sandbox.dispose(), sandbox.dispose()]);
    assert.equal((await run).status, 'aborted');
    await assert.rejects(sandbox.run({ code: '' }), { name: 'SandboxUnavailable' });
  },

  async 'a model is told what had been called before a failure'({ hutch, sandbox, assert }) {
    const code = 'console.error("oh"); await mail.send();\nthrow new Error("late")';
    const result = await sandbox.run({ code, functions: { 'mail.send': () => {} } });
    const { advice, ...output } = hutch.toToolOutput(result);
    assert.match(advice, /this runId as retryOf/);
    assert.deepEqual(output, {
      ok: false,
      error: 'Error: late (line 2)',
      runId: result.runId,
      calls: [{ fn: 'mail.send', outcome: 'succeeded' }],
      logs: ['[error] oh'],
    });
  },

  async 'what a model is shown is JSON of a bounded size'({ hutch, sandbox, assert }) {
    const shown = async (code, options) =>
      hutch.toToolOutput(await sandbox.run({ code }), options).result;
    assert.deepEqual(
      await shown('[new Map([["a", new Set([2n])]]), 2n ** 60n, new Date(0), Uint8Array.of(1)]'),
      [{ a: [2] }, '1152921504606846976', '1970-01-01T00:00:00.000Z', 'AQ=='],
    );
    assert.equal(await shown('undefined'), null);
    assert.match(await shown('"x".repeat(99998)'), /^"x{23999}\n\[cut from 100000 characters/);
    assert.match(await shown('"😀".repeat(9)', { maxChars: 4 }), /^"😀\n/);
    assert.match(await shown('const a = []; a.push(a); return a'), /no JSON: .*circular/);
    const doubled = 'let a = "x".repeat(1e5); for (let n = 0; n < 40; n++) a = [a, a]; return a';
    assert.match(await shown(doubled), /no JSON: it is too large/);
  },
};
