// The executor for @cloudflare/codemode, under the real package.
import assert from 'node:assert/strict';
import { register } from 'node:module';
import test from 'node:test';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { tool } from 'ai';
import { HutchExecutor } from 'hutch/codemode';
import { z } from 'zod';
import { latch } from './suite/support.mjs';
import { openSandbox } from './support.mjs';

register('../../examples/node/workers-shim.mjs', import.meta.url);
const codemode = await import('@cloudflare/codemode');
const codemodeAi = await import('@cloudflare/codemode/ai');
const codemodeMcp = await import('@cloudflare/codemode/mcp');

const add = tool({
  description: 'Adds two numbers.',
  inputSchema: z.object({ a: z.number(), b: z.number() }),
  execute: async ({ a, b }) => a + b,
});

async function connect(t, server) {
  const [near, far] = InMemoryTransport.createLinkedPair();
  const client = new Client({ name: 'test', version: '1' });
  await Promise.all([server.connect(far), client.connect(near)]);
  t.after(() => client.close());
  return async (name, code) =>
    (await client.callTool({ name, arguments: { code } })).content[0].text;
}

test('the codemode executor', async (t) => {
  const sandbox = await openSandbox(t);
  const executor = new HutchExecutor({ sandbox });
  const resultOf = async (...args) => {
    const { result, error } = await executor.execute(...args);
    assert.equal(error, undefined);
    return result;
  };

  await t.test("serves the package's AI tool", async () => {
    const codeTool = codemodeAi.createCodeTool({ tools: { 'add-up': add }, executor });
    const code = 'async () => { console.log("n", {}); return codemode.add_up({ a: 1, b: 2 }) }';
    assert.deepEqual(await codeTool.execute({ code }, {}), {
      result: 3,
      logs: ['n [object Object]'],
    });
    await assert.rejects(codeTool.execute({ code: 'codemode.add_up({})' }, {}), /expected number/);
  });

  await t.test("serves the package's MCP and OpenAPI servers", async (t) => {
    const server = new McpServer({ name: 'upstream', version: '1' });
    server.registerTool('ping', {}, () => ({ content: [{ type: 'text', text: 'pong' }] }));
    const wrapped = await connect(t, await codemodeMcp.codeMcpServer({ server, executor }));
    assert.equal(await wrapped('code', '```js\nawait codemode.ping({})\n```'), 'pong');

    const spec = { openapi: '3.1.0', paths: { '/a': {} } };
    const api = await connect(
      t,
      codemodeMcp.openApiMcpServer({ spec, executor, request: ({ path }) => `got ${path}` }),
    );
    assert.equal(
      await api('search', 'async () => Object.keys((await codemode.spec()).paths)[0]'),
      '/a',
    );
    assert.equal(
      await api('execute', 'async () => codemode.request({ method: "GET", path: "/a" })'),
      'got /a',
    );
  });

  await t.test('reads code as the package does', async () => {
    for (const code of [
      '',
      'async () => 1',
      '() => 2',
      'export default async () => 3',
      'export default function () { return 4 }',
      'function go() { return 5 }',
      'const n = 3; n * 2',
      'return 7',
      '```ts\n8\n```',
      'if (1) {} 9 // nine',
    ]) {
      const expected = await (0, eval)(`(${codemode.normalizeCode(code)})`)();
      assert.equal(await resultOf(code, []), expected, code);
    }
    assert.equal(await resultOf('async () => 10;', []), 10);
  });

  await t.test('names tools as the package does', async () => {
    for (const name of [
      'get-user.v2',
      '3d',
      'delete',
      'a/b',
      'né',
      '',
      'async',
      'volatile',
      'then',
    ]) {
      const code = `codemode.${codemode.sanitizeToolName(name)}(1, 2)`;
      assert.deepEqual(await resultOf(code, { [name]: (...args) => args }), [1, 2]);
    }
  });

  await t.test('passes JSON and bytes to providers, and clones the result', async () => {
    let got;
    const fns = {
      f: (...args) => ((got = args), { at: new Date(0), bytes: Buffer.from([1]), f() {} }),
    };
    const code =
      '[await p.f(new Date(0), { b: Uint16Array.of(1), f() {} }, undefined), new Set([1n])]';
    const at = '1970-01-01T00:00:00.000Z';
    assert.deepEqual(await resultOf(code, [{ name: 'p', fns }]), [
      { at, bytes: Uint8Array.of(1) },
      new Set([1n]),
    ]);
    assert.deepEqual(got, [at, { b: Uint8Array.of(1, 0) }, null]);
  });

  await t.test('runs preludes, allows shadowing, and is re-entrant', async () => {
    const fns = { run: (code) => resultOf(code, []), own: () => 'dispatched' };
    const providers = [
      { name: 'sdk', fns, prelude: 'const two = 2; sdk.own = () => two' },
      { name: 'Object', fns },
    ];
    const code =
      'const Object = 1; return [sdk.own(), await sdk.run("6 * 7"), typeof sdk.none, Object]';
    assert.deepEqual(await resultOf(code, providers), [2, 42, 'function', 1]);
  });

  await t.test('calls connectors', async () => {
    const callTool = async (method, input) =>
      method === 'get-one' ? input : { __codemode_control__: method, message: 'refused' };
    const connectors = [{ name: 'c', binding: { callTool } }];
    const code = `const why = (call) => call.catch((error) => error.message);
      return [await c['get-one'](new Date(5), 2), await why(c.pause()), await why(c.error())]`;
    assert.deepEqual(await resultOf(code, [], { connectors }), [
      new Date(5),
      '__CODEMODE_PAUSE__',
      'refused',
    ]);
  });

  await t.test('imports from `modules`, which may import each other', async () => {
    const modules = {
      'lib/tax.js': `import { rate } from '../rate.js'; import { sep } from 'node:path';
        export default (n) => n * rate + sep;`,
      'rate.js': 'export const rate = 2',
    };
    const code = `async () => [(await import('lib/tax.js')).default(21), (await import('./rate.js')).rate]`;
    const { result, error } = await new HutchExecutor({ sandbox, modules }).execute(code, []);
    assert.deepEqual([error, result], [undefined, ['42/', 2]]);
    assert.match((await executor.execute(code, [])).error, /Cannot find module 'lib\/tax.js'/);
  });

  await t.test('fails calls that are open when the code returns', async () => {
    const code = 'codemode.hang().catch(() => console.log("failed")); codemode.hang(); return 1';
    assert.equal(await resultOf(code, { hang: latch }), 1);
  });

  await t.test('puts every failure in `error`, with the logs', async () => {
    const fail = () => Promise.reject(Object.assign(new TypeError('no'), { code: 'E' }));
    const failing = `console.warn(1); console.error(2, 3);
      await codemode.fail().catch((e) => { throw new Error([e.name, e.message, e.code].join()) })`;
    assert.deepEqual(await executor.execute(failing, { fail }), {
      result: undefined,
      error: 'Error,no,',
      logs: ['[warn] 1', '[error] 2 3'],
    });

    const named = (...names) => names.map((name) => ({ name, fns: {} }));
    for (const [code, providers, expected] of [
      ['throw new Error()', [], /Error/],
      ['let 1', [], /./],
      ['await codemode.none()', {}, /"none" not found/],
      ['1', named('console'), /reserved/],
      ['1', named("a = 1, b = '"), /identifier/],
      ['1', named('a', 'a'), /Duplicate/],
      ['1', { 'a-b': fail, a_b: fail }, /both sanitize/],
      [null, [], /./],
    ]) {
      assert.match((await executor.execute(code, providers)).error, expected);
    }
    const hasty = new HutchExecutor({ sandbox, timeout: 50 });
    assert.equal((await hasty.execute('for (;;);', [])).error, 'Execution timed out');
  });
});
