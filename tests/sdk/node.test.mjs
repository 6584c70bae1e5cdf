// What only the Node package does: its child process, its config and its types.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { createSandbox } from 'hutch';
import { z } from 'zod';
import { Scratch, childrenOf, eventually, program, root } from '../support/hutch.mjs';
import { latch, shop } from './suite/support.mjs';
import { openSandbox } from './support.mjs';

/** A script in a project of its own that has the package installed. */
function userFile(scratch, name, text) {
  fs.symlinkSync(path.join(root, 'node_modules'), scratch.path('node_modules'));
  return scratch.write(name, text);
}

const node = (scratch, args, env) =>
  scratch.exec(args, { command: process.execPath, env: { HUTCH_BIN: program, ...env } });

test('if the program dies, runs end as a crash and the next starts it again', async (t) => {
  const sandbox = await openSandbox(t);
  const [pid] = childrenOf(process.pid);
  let signal;
  const functions = {
    send: () => 'sent',
    die(_, context) {
      signal = context.signal;
      process.kill(pid, 'SIGKILL');
      return latch();
    },
  };
  const result = await sandbox.run({ code: 'await send(1n); await die()', functions });
  assert.deepEqual([result.status, result.limit, signal.aborted], ['limit', 'crash', true]);
  assert.match(result.error.message, /SIGKILL/);
  assert.deepEqual(
    result.calls.map(({ fn, input, ok, unfinished }) => [fn, input, ok, unfinished]),
    [
      ['send', 1n, true, undefined],
      ['die', null, false, true],
    ],
  );
  assert.equal((await sandbox.run({ code: 'return await send()', functions })).value, 'sent');
});

test('an idle sandbox lets Node exit, and then goes too', async (t) => {
  const scratch = new Scratch(t);
  const file = userFile(
    scratch,
    'main.mjs',
    `import { createSandbox } from 'hutch';
    import { childrenOf } from ${JSON.stringify(path.join(root, 'tests/support/hutch.mjs'))};
    const sandbox = await createSandbox();
    const { value } = await sandbox.run({ code: 'await new Promise((r) => setTimeout(r, 20)); return 7' });
    console.log(JSON.stringify([value, ...childrenOf(process.pid)]));`,
  );
  const { status, stdout } = await node(scratch, [file]);
  const [value, pid] = JSON.parse(stdout);
  assert.deepEqual([status, value], [0, 7]);
  await eventually(() => !fs.existsSync(`/proc/${pid}/exe`));
});

test('a pending run outlives its sandbox', async (t) => {
  const store = new Scratch(t).path('runs.db');
  const { cancelled, functions } = shop();
  const first = await openSandbox(t, { store });
  const code = 'return await orders.cancel({ id: 7 })';
  const { runId, pending } = await first.run({ code, functions, approval: { mode: 'later' } });
  await first.dispose();

  const second = await openSandbox(t, { store });
  const result = await second.resume(runId, { approve: [pending[0].callId], functions });
  assert.deepEqual([result.value, cancelled], ['gone 7', [7]]);
});

test('a missing program and a bad config are named', async () => {
  for (const [options, name, message] of [
    [{ program: '/nonexistent/hutch' }, 'SandboxUnavailable', /HUTCH_BIN/],
    [{ program: '/bin/false' }, 'SandboxUnavailable', /status 1/],
    [{ program, caps: { timeout: 1 } }, 'InvalidConfig', /timeout/],
    [{ program, cap: {} }, 'InvalidConfig', /"cap"/],
    [{ program, caps: { maxOps: Infinity } }, 'InvalidConfig', /maxOps/],
    [{ program, configFile: '/nonexistent/hutch.json' }, 'InvalidConfig', /nonexistent/],
  ]) {
    await assert.rejects(createSandbox(options), { name, message });
  }
  assert.deepEqual(childrenOf(process.pid), []);
});

test("the sandbox's policy holds for host functions", async (t) => {
  const sandbox = await openSandbox(t, { approval: { require: ['a.ask'], deny: ['a.no*'] } });
  const functions = { 'a.ask': { approval: () => false, call: () => 1 }, 'a.nope': () => 2 };
  const code = 'return [Object.keys(a), await a.ask().catch((error) => error.name)]';
  assert.deepEqual((await sandbox.run({ code, functions })).value, [['ask'], 'ApprovalRejected']);
});

test('MCP servers and host functions work side by side', async (t) => {
  const server = path.join(
    root,
    'node_modules/@modelcontextprotocol/server-everything/dist/index.js',
  );
  const sandbox = await openSandbox(t, {
    mcpServers: { demo: { command: process.execPath, args: [server] } },
  });
  const code = 'return await demo.echo({ message: await word() })';
  const functions = { word: () => 'hello' };
  assert.match((await sandbox.run({ code, functions })).value, /hello/);
  assert.match(sandbox.describe(functions), /echo[^]*word/);
  await assert.rejects(sandbox.run({ code, functions: { 'demo.echo': () => 1 } }), /demo is taken/);
});

test("a retry repeats a handler's GET and a module's read, and no other request", async (t) => {
  const seen = [];
  const note = (name) => () => seen.push(name);
  const sandbox = await openSandbox(t, {
    fetch: ({ method }) => new Response(String(seen.push(method))),
    modules: {
      'ws:db': { write: note('write'), read: Object.assign(note('read'), { readOnly: true }) },
    },
  });
  const code = `import { read, write } from 'ws:db';
    for (const method of ['POST', 'GET']) await fetch('http://shop.test/', { method });
    await write(); await read();`;
  const { runId } = await sandbox.run({ code: `${code} null.x` });
  assert.equal((await sandbox.run({ code, retryOf: runId })).status, 'ok');
  assert.deepEqual(seen, ['POST', 'GET', 'write', 'read', 'GET', 'read']);
});

test('more sets of functions than the program keeps', async (t) => {
  const sandbox = await openSandbox(t);
  for (const n of [...Array(260).keys(), 0]) {
    const { value } = await sandbox.run({
      code: `return f${n}()`,
      functions: { [`f${n}`]: () => n },
    });
    assert.equal(value, n);
  }
  const clash = { code: '', functions: { 'a-b.x': () => 1, 'a_b.x': () => 2 } };
  await assert.rejects(sandbox.run(clash), { name: 'InvalidFunction', message: /a-b and a_b/ });
});

test('a listener that throws is reported, and costs the run nothing', async (t) => {
  const sandbox = await openSandbox(t);
  const report = t.mock.method(console, 'error', () => {});
  const onLog = () => assert.fail('broken');
  const { value } = await sandbox.run({ code: 'console.log(1); return 2', onLog });
  assert.deepEqual([value, report.mock.callCount()], [2, 1]);
});

test('a zod schema checks the input and gives the declaration', async (t) => {
  const sandbox = await openSandbox(t);
  const input = z.object({ limit: z.number().default(10), since: z.date().optional() });
  const functions = { list: { input, output: z.array(z.string()), call: ({ limit }) => limit } };
  const code = 'return [await list(), await list({ limit: "x" }).catch((error) => error.message)]';
  const { value } = await sandbox.run({ code, functions });
  assert.equal(value[0], 10);
  assert.match(value[1], /limit: .*expected number/);
  assert.match(
    sandbox.describe(functions),
    /limit\?: number;\s*since\?: Date;[^]*Promise<string\[\]>/,
  );
});

test('the declarations of the package serve a strict project', async (t) => {
  const scratch = new Scratch(t);
  const file = userFile(
    scratch,
    'main.mts',
    `import { createSandbox, defineFunctions, type CallContext } from 'hutch';
    import { z } from 'zod';
    const functions = defineFunctions({
      list: async ({ status }, { signal }) => [status, signal.aborted],
      cancel: { approval: true, call: (id: number, { deadline }) => id + deadline },
      sum: { positional: true, call: (...n) => n.reduce((a, b) => a + b, 0) },
      refund: {
        input: z.object({ amount: z.string().transform(Number) }),
        approval: ({ amount }) => amount.toFixed() > '1',
        // @ts-expect-error: the schema has no such key.
        call: (input) => input.nope,
      },
      // @ts-expect-error: the second argument is a string.
      pair: { positional: true, input: z.tuple([z.int(), z.string()]), call: (a, b) => a * b },
      plain: { input: { type: 'object' }, call: (input) => input.anything },
      who: (_, { context }: CallContext<{ user: string }>) => context.user,
    });
    defineFunctions({ alone: (input, { signal }) => [input.anything, signal.aborted] });
    // @ts-expect-error: a misspelt guard.
    defineFunctions({ wipe: { aproval: true, call: () => 1 } });
    await using sandbox = await createSandbox({ caps: { timeoutMs: 1 } });
    const result = await sandbox.run<number>({ code: '', functions,
      approval: { mode: 'pause', onApproval: async (call) => (call.fn ? 'approve' : 'reject') } });
    if (result.status === 'ok') result.value.toFixed();
    // @ts-expect-error: only a run that succeeded has a value.
    result.value;`,
  );
  const tsc = path.join(root, 'node_modules/typescript/bin/tsc');
  const flags =
    '--strict --noEmit --module nodenext --target esnext --lib esnext,dom --typeRoots none';
  const { status, stdout } = await node(scratch, [
    tsc,
    ...flags.split(' '),
    '--skipDefaultLibCheck',
    file,
  ]);
  assert.deepEqual([stdout, status], ['', 0]);
});

test('the examples run', async (t) => {
  const example = (name) => node(new Scratch(t), [path.join(root, 'examples/node', name)]);
  assert.match((await example('orders.mjs')).stdout, /asked: orders\.cancel[^]*cancelled: \[ 2 \]/);
  assert.match((await example('later.mjs')).stdout, /waiting: mail\.send[^]*ok sent to ada/);
});

test('a long result arrives whole, wherever its slices end', async (t) => {
  const sandbox = await openSandbox(t);
  for (const text of ['😀'.repeat(50_000), `é${'😀'.repeat(50_000)}`]) {
    const functions = { read: () => text };
    assert.equal((await sandbox.run({ code: 'return await read()', functions })).value, text);
  }
});

test('many rows keep their keys, in order, however the keys vary', async (t) => {
  const sandbox = await openSandbox(t);
  const keysOf = (i) => ['id', '__proto__', `k${i % 70}`, 'a"b', 'é', String(i % 3)].slice(i % 4);
  const rows = Array.from({ length: 20_000 }, (_, i) =>
    Object.fromEntries(keysOf(i).map((key) => [key, i % 5 ? `${key}]}${i}` : { [key]: [i] }])),
  );
  const code = 'return JSON.stringify(await list())';
  const { value } = await sandbox.run({ code, functions: { list: () => rows } });
  assert.ok(value === JSON.stringify(rows));
});
