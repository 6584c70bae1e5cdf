import assert from 'node:assert/strict';
import { test } from 'node:test';
import { cpuMsOf, open, statusOf } from '../sandbox/open.mjs';
import { eventually } from '../support/hutch.mjs';

const never = () => new Promise(() => {});
const functions = { 's.noop': () => 1, 's.silent': never, 's.big': (size) => 'x'.repeat(size) };
const catching = (code) => `try { ${code} } catch { return "caught" } finally { return "finally" }`;

const LIMITS = {
  'a busy loop': ['for (let i = 1; i; i = 1);', { busyMs: 100 }, 'busy'],
  'a busy loop, by the wall clock': ['for (;;);', { timeoutMs: 100 }, 'timeout'],
  'a busy loop after a call': ['await s.noop(); do {} while (1)', { busyMs: 100 }, 'busy'],
  'a busy loop while a call is open': [
    's.silent(); await s.noop(); for (;;);',
    { busyMs: 100 },
    'busy',
  ],
  'work spread over many turns': [
    'for (;;) { for (let i = 0; i < 1e6; i++); await s.noop() }',
    { busyMs: 100 },
    'busy',
  ],
  'a built-in that never polls': ['Array(2 ** 31).join("")', { busyMs: 100 }, 'busy'],
  'a regular expression that backtracks': [
    '/(a+)+b/.test("a".repeat(60))',
    { busyMs: 100 },
    'busy',
  ],
  'a tool that never answers': ['await s.silent()', { timeoutMs: 100 }, 'timeout'],
  'many small objects': ['for (let list = null; ; ) list = { list }', { memoryMb: 16 }, 'memory'],
  'many arrays': [
    'const m = new Map(); for (let i = 0; ; i++) m.set(i, Array(5e4).fill(i))',
    { memoryMb: 16 },
    'memory',
  ],
  'one huge buffer': ['new ArrayBuffer(2 ** 30)', {}, 'memory'],
  'arguments that pile up in the supervisor': [
    'for (;;) await s.noop("x".repeat(1e6))',
    { memoryMb: 16 },
    'memory',
  ],
  'calls that nobody awaits': ['for (;;) s.noop()', { maxOps: 5 }, 'ops'],
  'large arguments': ['await s.noop("x".repeat(2000))', { maxInputBytes: 1000 }, 'input'],
  'large code': [`// ${'x'.repeat(2000)}\n`, { maxInputBytes: 1000 }, 'input'],
  'a large result': ['await s.big(2000)', { maxOutputBytes: 1000 }, 'output'],
};

test('no limit can be caught, and the next run works', async (t) => {
  const { run } = await open(t);
  for (const [name, [code, caps, limit]] of Object.entries(LIMITS)) {
    const result = await run(catching(code), { functions, caps });
    assert.deepEqual(
      [result.status, result.limit, result.error?.name],
      ['limit', limit, 'SandboxLimit'],
      name,
    );
    assert.match(result.error.message, /\((timeoutMs|busyMs|memoryMb|max\w+)\)$/);
  }
  assert.equal((await run('return 1')).value, 1);
});

test('a value at the output cap passes, and one byte more does not', async (t) => {
  const { run } = await open(t, { caps: { maxOutputBytes: 1000 } });
  assert.equal((await run('return "z".repeat(998)')).status, 'ok');
  assert.equal((await run('return "z".repeat(999)')).limit, 'output');
});

test('garbage, cycles included, does not count against the memory cap', async (t) => {
  const { run } = await open(t, { caps: { memoryMb: 16 } });
  const result = await run(
    'for (let i = 0; i < 3e4; i++) { const a = { pad: "x".repeat(4000) }; a.self = a } return "done"',
  );
  assert.equal(result.value, 'done');
});

test('waiting uses no CPU time', async (t) => {
  const { run } = await open(t);
  const { status, stats } = await run('await new Promise((r) => setTimeout(r, 400))', {
    caps: { busyMs: 200 },
  });
  assert.equal(status, 'ok');
  assert.ok(stats.ms >= 400 && stats.cpuMs < 200, JSON.stringify(stats));
});

test('logs past either cap are dropped and counted, even if the run is killed', async (t) => {
  const { run } = await open(t);
  const byLines = await run('for (let i = 0; i < 1e5; i++) console.log("row", i)');
  assert.deepEqual([byLines.logs.length, byLines.stats.logsDropped], [200, 1e5 - 200]);

  const byChars = await run('for (let i = 0; i < 5; i++) console.log("é".repeat(40))', {
    caps: { maxLogChars: 100 },
  });
  assert.ok(byChars.logs.map((log) => log.text).join('').length <= 100);
  assert.equal(byChars.stats.logsDropped, 3);

  const killed = await run('for (;;) console.log("row")', { caps: { busyMs: 200 } });
  assert.deepEqual(
    [killed.limit, killed.logs.length, killed.stats.logsDropped > 0],
    ['busy', 200, true],
  );

  const flood = 'for (let i = 0; i < 1000; i++) console.log(i);';
  const spinning = await run(`${flood} for (;;);`, { caps: { busyMs: 200 } });
  assert.deepEqual([spinning.limit, spinning.stats.logsDropped], ['busy', 800]);
});

test('what was logged before a cap is kept, even if hutch had yet to read it', async (t) => {
  const { run, pid, workers } = await open(t);
  const code = `console.log('first');
    for (const end = Date.now() + 100; Date.now() < end; );
    console.log('second');
    for (;;);`;
  let onLog;
  const logged = new Promise((resolve) => (onLog = resolve));
  const running = run(code, { caps: { busyMs: 200 }, onLog });
  await logged;
  process.kill(pid, 'SIGSTOP');
  // If hutch has already killed the busy one, all that are left sleep.
  const mayYetPassCap = (worker) => statusOf(worker, 'State')?.[0] === 'R' && cpuMsOf(worker) < 300;
  await eventually(() => !workers().some(mayYetPassCap)).finally(() =>
    process.kill(pid, 'SIGCONT'),
  );
  const { limit, logs } = await running;
  assert.deepEqual([limit, ...logs.map(({ text }) => text)], ['busy', 'first', 'second']);
});
