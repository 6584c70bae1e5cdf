// Host modules, factories and the fetch handler.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { openSandbox } from '../sdk/support.mjs';
import { eventually } from '../support/hutch.mjs';
import { Workspace, redirector, serve } from './support.mjs';

async function valueOf(sandbox, code, options) {
  const result = await sandbox.run({ code, ...options });
  assert.equal(result.status, 'ok', JSON.stringify(result.error));
  return result.value;
}

test("a host module's own functions are its exports, and speak JSON", async (t) => {
  const orders = Object.assign(Object.create({ inherited: () => 1 }), {
    echo: (args) => ({ args, none: undefined, list: [undefined], when: new Date(0) }),
    nothing: Object.assign(() => {}, { description: 'Does nothing.' }),
    fail() {
      throw Object.assign(new Error('gone'), { code: 'E_GONE', path: '/p', secret: 1 });
    },
  });
  const twice = `import { echo } from 'ws:orders'; export const twice = (n) => echo(n, n);`;
  const sandbox = await openSandbox(t, { modules: { 'ws:orders': orders, twice } });
  const value = await valueOf(
    sandbox,
    `const orders = await import('ws:orders');
    return [Object.keys(orders), await orders.echo(undefined, { a: undefined }), await orders.nothing(),
      await orders.fail().catch((error) => [error.message, { ...error }]), (await (await import('twice')).twice(2)).args]`,
  );
  assert.deepEqual(value, [
    ['echo', 'fail', 'nothing'],
    { args: [null, {}], list: [null], when: '1970-01-01T00:00:00.000Z' },
    null,
    ['gone', { code: 'E_GONE', path: '/p' }],
    [2, 2],
  ]);
  const padded = `return (await import('ws:orders')).nothing(
    Object.fromEntries(Array.from({ length: 999 }, (_, i) => ['key' + i, undefined])))`;
  assert.equal(await valueOf(sandbox, padded, { caps: { maxInputBytes: 300 } }), null);
  assert.match(
    sandbox.describe(),
    /declare module "ws:orders"[^]*Does nothing[^]*function nothing/,
  );
});

test('names are checked when the sandbox is made', async (t) => {
  const fn = () => 1;
  const refused = [
    { orders: { fn } },
    { 'ws:': { fn } },
    { 'ws:a/b': { fn } },
    { 'node:fs': { fn } },
    { lib: () => ({ fn }) },
    { 'ws:a': {} },
    { 'ws:a': { default: fn } },
    { 'ws:a': { then: fn } },
    { 'ws:a': { 'a-b': fn } },
    { 'ws:a': { fn, n: 1 } },
    { 'ws:a': 'export {}' },
    { 'ws:a': () => ({ default: fn }) },
    { 'ws:a': () => ({ then: fn }) },
  ];
  for (const modules of refused) {
    await assert.rejects(
      openSandbox(t, { modules }),
      { name: 'InvalidConfig' },
      Object.keys(modules)[0],
    );
  }
});

test('a host function gets its access, its deadline, a signal and confined paths', async (t) => {
  const work = new Workspace(t);
  work.put('file', 'x');
  fs.symlinkSync('../outside', work.path('work/door'));
  let waiting;
  const host = {
    resolve: ([path, allowMissing], { resolvePath }) =>
      resolvePath(path, { allowMissing }).catch(({ code }) => code),
    wait: (_, context) => new Promise(() => (waiting = context)),
  };
  const sandbox = await openSandbox(t, {
    workspace: { root: work.root, access: 'read-only' },
    modules: { 'ws:host': host },
  });
  fs.symlinkSync('file', work.path('work/alias'));
  const input = [
    ['/workspace/file'],
    ['a/new', true],
    ['a/new'],
    ['../outside/marker'],
    [work.marker],
    ['door/new', true],
    ['alias'],
  ];
  const code = `const { resolve } = await import('ws:host'); return Promise.all(input.map((args) => resolve(...args)))`;
  assert.deepEqual(await valueOf(sandbox, code, { input }), [
    work.path('work/file'),
    work.path('work/a/new'),
    'ENOENT',
    'EACCES',
    'EACCES',
    'EACCES',
    work.path('work/file'),
  ]);

  const stopper = new AbortController();
  const run = sandbox.run({
    code: `await (await import('ws:host')).wait()`,
    signal: stopper.signal,
  });
  await eventually(() => waiting);
  assert.deepEqual(
    [waiting.access, waiting.deadline > Date.now(), waiting.signal.aborted],
    ['read', true, false],
  );
  stopper.abort();
  await run;
  assert.ok(waiting.signal.aborted);
});

test('a factory builds on git, artifacts and the runtime, which the guest need not have', async (t) => {
  const work = new Workspace(t);
  work.repository('repo', { 'a.txt': 'one\n' });
  const release = ({ git, artifacts, runtime }) => ({
    async publish([name], { resolvePath }) {
      const { remote } = await artifacts.create(name);
      await git.cli({ argv: ['push', remote, 'main'], cwd: await resolvePath('repo') });
      const shell = await runtime.exec('cat a.txt', { backend: 'shell', cwd: 'repo' }).result();
      const program = await runtime.exec('return input + 1', { input: 1 }).result();
      return [(await artifacts.get(name)).lastPushAt !== null, shell.stdout, program.value];
    },
  });
  release.description = 'Publishes the site.';
  const modules = {
    'ws:release': release,
    'ws:absent': () => {},
    'ws:artifacts': { root: work.path('kept') },
  };
  const sandbox = await openSandbox(t, { workspace: { root: work.root }, modules });
  assert.deepEqual(await valueOf(sandbox, `return (await import('ws:release')).publish('site')`), [
    true,
    'one\n',
    2,
  ]);
  assert.match(
    (await sandbox.run({ code: `await import('ws:absent')` })).error.message,
    /Cannot find module/,
  );
  const declarations = sandbox.describe();
  assert.match(declarations, /Publishes the site/);
  assert.doesNotMatch(declarations, /module "ws:(git|container|absent)"/);
});

test('a fetch handler answers, rewrites or refuses each request, and each redirect', async (t) => {
  const [keyed, other, unlisted] = [await serve(t, redirector), await serve(t), await serve(t)];
  const seen = [];
  const sandbox = await openSandbox(t, {
    network: { allow: [keyed.host, other.host] },
    async fetch(request) {
      const { host, pathname } = new URL(request.url);
      seen.push(host);
      if (pathname === '/answer')
        return Response.json([request.method, await request.text()], { status: 202 });
      if (pathname === '/throw') throw new Error('not today');
      if (host === keyed.host) request.headers.set('x-key', 'sesame');
      if (pathname !== '/refuse') return request;
    },
  });
  const value = await valueOf(
    sandbox,
    `const text = (...args) => fetch(...args).then(async (r) => r.status + ' ' + await r.text(), (e) => e.message);
    return [await text('${keyed.url}/?to=${other.url}'), await text('${other.url}/answer', { method: 'POST', body: 'é' }),
      await text('${other.url}/throw'), await text('${keyed.url}/?to=${other.url}/refuse'), await text('${unlisted.url}')]`,
  );
  assert.deepEqual(value.slice(0, 3), ['200 ok', '202 ["POST","é"]', 'not today']);
  for (const message of value.slice(3)) assert.match(message, /not allowed/);
  assert.deepEqual(seen.slice(0, 2), [keyed.host, other.host]);
  const keys = (server) => server.requests.map(({ headers }) => headers['x-key']);
  assert.deepEqual(
    [keys(keyed), keys(other), keys(unlisted)],
    [['sesame', 'sesame'], [undefined], []],
  );
});

test('commands and downloads that hang hold up no other run', async (t) => {
  const work = new Workspace(t);
  const server = await serve(t, (_, response) => response.write('never ends'));
  const sandbox = await openSandbox(t, {
    workspace: { root: work.root },
    network: { allow: [server.host] },
    modules: { 'ws:container': {} },
  });
  const stopper = new AbortController();
  const code = `const { exec } = await import('ws:container');
    await Promise.all([0, 1, 2, 3, 4].flatMap((n) => [exec('touch ' + n + '; sleep 600'), fetch('${server.url}')]))`;
  const stuck = sandbox.run({ code, signal: stopper.signal });
  await eventually(() => server.requests.length === 5 && fs.readdirSync(work.root).length === 5);

  const quick = `const { exec } = await import('ws:container');
    return [(await (await import('node:fs')).readdir('.')).length, (await exec('echo free')).stdout]`;
  assert.deepEqual(await valueOf(sandbox, quick), [5, 'free\n']);
  stopper.abort();
  assert.equal((await stuck).status, 'aborted');
});
