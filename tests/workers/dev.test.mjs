// `hutch dev` as a server, and as a loop to work in.
import assert from 'node:assert/strict';
import { createHash, createHmac, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import test from 'node:test';
import { eventually, root, Scratch } from '../support/hutch.mjs';
import { startDev, startUpstream, WRANGLER } from './support.mjs';

const answering = (expression, before = '') =>
  `${before}\nexport default { fetch: async (request, env) => new Response(${expression}) };`;
const digest = (bytes) => createHash('sha256').update(Buffer.from(bytes)).digest('hex');

function withPackages(t) {
  const scratch = new Scratch(t);
  fs.symlinkSync(path.join(root, 'node_modules'), scratch.path('node_modules'));
  return { scratch };
}

test('HTTP', async (t) => {
  const dev = await startDev(t, {
    'wrangler.json': { ...WRANGLER, name: 'front' },
    'main.js': `
      const child = (env, source) => env.LOADER.get('kid', () => ({
        compatibilityDate: '2026-06-01', mainModule: 'a.js', modules: { 'a.js': source },
      })).getEntrypoint();
      const routes = {
        echo: (request, env) => child(env, \`export default { fetch(request) {
          console.warn('one\\\\ntwo\\\\x1b');
          return new Response(request.body, { headers: [['set-cookie', 'a'], ['set-cookie', 'b']] });
        } }\`).fetch(request),
        show: ({ method, url, headers }) => Response.json([method, url, headers.get('x-a')]),
        fail() { throw new RangeError('broken'); },
        endless: () => new Response(new ReadableStream({
          pull: (out) => out.enqueue(new Uint8Array(65536)),
          cancel: () => console.log('cancelled'),
        })),
        cut: () => new Response(new ReadableStream({ pull: (out) => out.error(new Error('cut')) })),
      };
      export default { fetch: (r, env) => routes[new URL(r.url).pathname.slice(1)](r, env) };`,
  });

  await t.test('gives the Worker the request as it came', async () => {
    const seen = await dev.json('/show?a=%20b', { method: 'DELETE', headers: { 'X-A': 'é' } });
    assert.deepEqual(seen, ['DELETE', `${dev.url}/show?a=%20b`, 'é']);
  });

  await t.test('carries bodies of any size through a child', async () => {
    for (const size of [10, 6 << 20]) {
      const body = randomBytes(size);
      const response = await dev.get('/echo', { method: 'POST', body });
      assert.deepEqual(response.headers.getSetCookie(), ['a', 'b']);
      assert.equal(digest(await response.arrayBuffer()), digest(body));
    }
  });

  await t.test('labels each line of a log', async () => {
    await dev.logged(/^\[kid\] warn: one$/);
    await dev.logged(/^\[kid\] warn: two\\u001[bB]$/);
  });

  await t.test('answers a throw with 500, and logs it', async () => {
    const response = await dev.get('/fail');
    assert.deepEqual([response.status, await response.text()], [500, 'RangeError: broken\n']);
    await dev.logged(/^\[front\] error: Uncaught RangeError: broken/);
    await dev.logged(/^\[front\] error: +at .*main\.js:11/);
  });

  await t.test('cancels a stream when the client leaves, and breaks one that fails', async () => {
    const reader = (await dev.get('/endless')).body.getReader();
    await reader.read();
    await reader.cancel();
    await dev.logged(/cancelled/);
    await assert.rejects(dev.text('/cut'));
  });

  await t.test('refuses a Host that a web page could have rebound', async () => {
    const statusFor = async (host) =>
      (
        await once(http.get(`${dev.url}/show`, { headers: { host }, agent: false }), 'response')
      )[0].resume().statusCode;
    assert.equal(await statusFor('rebound.example:8787'), 403);
    assert.equal(await statusFor('localhost:8787'), 200);
  });

  await t.test('ends on SIGTERM, with a request under way', async () => {
    await dev.get('/endless');
    dev.child.kill();
    assert.deepEqual(await once(dev.child, 'exit'), [0, null]);
  });
});

test('the network is inherited, and a private address needs --allow-net', async (t) => {
  let requests = 0;
  const host = await startUpstream(t, (request, response) => {
    requests++;
    if (request.url === '/old') response.writeHead(302, { location: '/new' }).end();
    else request.pipe(response.setHeader('x-path', request.url));
  });
  const source = `export default { async fetch() {
    const moved = await fetch('http://${host}/old');
    const body = new Response('x'.repeat(1e6)).body;
    const echoed = await fetch('http://${host}/', { method: 'POST', body });
    return Response.json([moved.headers.get('x-path'), moved.redirected, (await echoed.text()).length]);
  } }`;
  const files = {
    'main.js': `export default { fetch: (request, env) => env.LOADER.load({
      compatibilityDate: '2026-06-01', mainModule: 'a.js', modules: { 'a.js': ${JSON.stringify(source)} },
    }).getEntrypoint().fetch(request) };`,
  };
  assert.match(await (await startDev(t, files)).text(), /not allowed: it is the loopback address/);
  assert.equal(requests, 0);
  const open = await startDev(t, files, { flags: ['--allow-net', host] });
  assert.deepEqual(await open.json(), ['/new', true, 1e6]);
});

test('TypeScript runs as it is, and is loaded again on save', async (t) => {
  const config = { ...WRANGLER, main: 'src/index.ts', vars: { A: { b: 1 }, KEY: 'plain' } };
  const dev = await startDev(t, {
    'wrangler.json': `// A comment\n${JSON.stringify({ ...config, kv_namespaces: [], ai: {} })}`,
    '.dev.vars': 'KEY=secret',
    'src/index.ts': answering(
      '[word as string, page, data.n, env.A.b, env.KEY].join()',
      `import { word, type Word } from './word.js'; import page from '../page.html';
       import data from './data';`,
    ),
    'src/word.ts': 'export type Word = string; export const word: Word = "one";',
    'src/data.json': { n: 5 },
    'page.html': '<p>',
  });
  const becomes = (pattern) => eventually(async () => pattern.test(await dev.text()), `${pattern}`);
  await dev.logged(/warning: .* ignores: kv_namespaces, ai$/);
  assert.equal(await dev.text(), 'one,<p>,5,1,secret');
  dev.scratch.write('src/word.ts', 'export const word: = ;');
  await becomes(/SyntaxError: src\/word.ts/);
  dev.scratch.write('src/word.ts', 'export { word } from "./later";');
  await becomes(/Cannot find module '.\/later'/);
  dev.scratch.write('src/later.ts', 'export const word = "two";');
  await becomes(/^two,/);
  dev.scratch.write('wrangler.json', '{');
  await becomes(/wrangler.json/);
  dev.scratch.write('wrangler.json', { ...config, vars: { A: { b: 2 } } });
  await becomes(/^two,<p>,5,2,/);
});

test('a Worker can import neither hidden files nor links', async (t) => {
  const scratch = new Scratch(t);
  fs.symlinkSync(new Scratch(t).write('outside.txt', 'outside'), scratch.path('link.txt'));
  const tries = `await Promise.all(['./.hidden/a.txt', './link.txt', './open.txt'].map((name) =>
    import(name).then((module) => module.default, () => 'refused')))`;
  const files = { 'main.js': answering(`String(${tries})`), '.hidden/a.txt': 'a', 'open.txt': 'b' };
  assert.equal(await (await startDev(t, files, { scratch })).text(), 'refused,refused,b');
});

test('a package needs esbuild, and a message says so', async (t) => {
  const dev = await startDev(t, { 'main.js': answering('"never"', 'import "some-package";') });
  await dev.logged(/importing "some-package" needs a bundler.*npm install --save-dev esbuild/);
  assert.equal((await dev.get()).status, 500);
});

test("codemode's DynamicWorkerExecutor runs unchanged, bundled by the project's esbuild", async (t) => {
  const files = {
    'tools.ts': 'export const fns = { add: async (a: number, b: number) => a + b };',
    'main.js': `
      import { DynamicWorkerExecutor } from '@cloudflare/codemode';
      import { fns } from './tools';
      export default { async fetch(request, env) {
        const timeout = Number(request.headers.get('timeout'));
        const executor = new DynamicWorkerExecutor({ loader: env.LOADER, timeout });
        return Response.json(await executor.execute(await request.text(), [{ name: 'maths', fns }]));
      } };`,
  };
  const dev = await startDev(t, files, withPackages(t));
  const run = (body, timeout = 60_000) =>
    dev.json('/', { method: 'POST', body, headers: { timeout } });
  const adding = 'async () => { console.log("hi", 1); return await maths.add(2, 3); }';
  assert.deepEqual(await run(adding), { result: 5, logs: ['hi 1'] });
  assert.match((await run('await maths.absent()')).error, /absent/);
  assert.match((await run('await fetch("https://a.test/")')).error, /globalOutbound is null/);
  assert.equal((await run('await new Promise(() => {})', 200)).error, 'Execution timed out');
  dev.scratch.write('tools.ts', 'export const fns = { add: async () => "changed" };');
  await eventually(async () => (await run(adding)).result === 'changed');
});

test('a bad config is named', async (t) => {
  const scratch = new Scratch(t);
  const problem = async (config, ...flags) => {
    if (config) scratch.write('wrangler.json', config);
    const { status, stderr } = await scratch.exec(['dev', '--port', '0', ...flags]);
    assert.equal(status, 2);
    return stderr;
  };
  assert.match(await problem(), /no wrangler.json/);
  assert.match(await problem({}), /main must name/);
  assert.match(await problem(WRANGLER), /main: cannot use main.js/);
  assert.match(await problem({ ...WRANGLER, worker_loaders: ['L'] }), /worker_loaders must be/);
  assert.match(await problem({ ...WRANGLER, compatibility_date: 'x' }), /compatibility_date/);
  assert.match(await problem(WRANGLER, '--config', 'wrangler.toml'), /reads wrangler.json/);
});

test('the examples', async (t) => {
  const folder = (name) => path.join(root, 'examples/workers', name);
  const start = (name) => startDev(t, {}, { config: path.join(folder(name), 'wrangler.jsonc') });

  const env = await start('env');
  await env.json('/?name=Ada');
  const second = { greeting: 'Hello, Ada', visits: 2, network: 'closed' };
  assert.deepEqual(await env.json('/?name=Ada'), second);

  const signature = createHmac('sha256', 'made-up-key').update('hello').digest('hex');
  assert.deepEqual(await (await start('secret')).json(), { signature, key: 'TypeError' });

  const host = await startUpstream(t, ({ url, headers }, response) =>
    response.end(`${url} for ${headers['x-tenant']}`),
  );
  const files = {
    'wrangler.json': { ...WRANGLER, vars: { API: `http://${host}` } },
    'main.js': fs.readFileSync(path.join(folder('proxy'), 'main.js')),
  };
  const proxy = await startDev(t, files, { flags: ['--allow-net', host] });
  assert.deepEqual(await proxy.json(), { allowed: '/?page=1 for acme', other: 403 });
});
