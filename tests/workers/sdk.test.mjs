// `sandbox.loader`.
import assert from 'node:assert/strict';
import test from 'node:test';
import { RpcTarget } from 'hutch';
import { openSandbox } from '../sdk/support.mjs';
import { childrenOf, eventually, program, root, Scratch } from '../support/hutch.mjs';
import { child, code } from './parity/support.js';
import { startUpstream } from './support.mjs';

const COUNTER = 'let n = 0; export default { fetch: () => Response.json(++n) };';
const visit = async (stub) => (await stub.getEntrypoint().fetch('http://a/')).json();

test('a Node application has warm workers', async (t) => {
  const sandbox = await openSandbox(t, { pool: { max: 8 } });
  const env = { LOADER: sandbox.loader };

  await t.test('which keep their state by id, until they are evicted', async () => {
    let loads = 0;
    const get = (id) => sandbox.loader.get(id, () => (loads++, code(COUNTER)));
    const kept = get('a');
    assert.deepEqual([await visit(kept), await visit(get('a')), loads], [1, 2, 1]);
    for (let id = 0; id < 6; id++) assert.equal(await visit(get(`other${id}`)), 1);
    assert.deepEqual([await visit(kept), loads], [1, 8]);
    assert.equal((await sandbox.run({ code: 'return 1' })).value, 1);
  });

  await t.test('with its functions as bindings', async () => {
    class Ledger extends RpcTarget {
      secret = 'hidden';
      total = () => 0;
      add(a, b) {
        return a + b;
      }
    }
    const fail = () => {
      throw Object.assign(new RangeError('no'), { code: 'E_NO', request: { token: 'secret' } });
    };
    const worker = child(
      env,
      `async use(callback) {
        const { api, ledger, when } = this.env;
        const reached = (path) => path.then(() => 'reached', (error) => error.name);
        return [
          await api.twice(new Uint8Array([2])), await ledger.add(1, 2), when, await callback(1n),
          await api.fail().catch((error) => [error.name, error.code, error.request]),
          await reached(ledger.secret), await reached(ledger.total()),
          await reached(api.twice.call.call()), await reached(api.twice.prototype),
        ];
      }`,
      { env: { api: { twice: ([n]) => n * 2, fail }, ledger: new Ledger(), when: new Date(5) } },
    );
    const refused = Array(4).fill('TypeError');
    const wanted = [4, 3, new Date(5), 2n, ['RangeError', 'E_NO', undefined], ...refused];
    assert.deepEqual([...(await worker.use((n) => n + 1n))], wanted);
  });

  await t.test('which get none of the pool that a Buffer is part of', async () => {
    const worker = child(env, 'size(view) { return view.buffer.byteLength; }');
    assert.equal(await worker.size(Buffer.from('abc')), 3);
  });

  await t.test('with a function as globalOutbound, and one as a tail', async () => {
    const events = [];
    const globalOutbound = async (request) =>
      new Response(`${request.url} ${await request.text()}`, { status: 201 });
    const worker = child(
      env,
      `fetch(request) { console.debug('seen'); return fetch('https://api.test/x', request); }`,
      { globalOutbound, tails: [(items) => void events.push(...items)] },
    );
    const body = new Blob(['stre', 'amed']).stream();
    const response = await worker.fetch('http://a/', { method: 'POST', body });
    assert.deepEqual(
      [response.status, await response.text()],
      [201, 'https://api.test/x streamed'],
    );
    await eventually(() => events.length);
    assert.deepEqual([events[0].outcome, events[0].logs[0].message], ['ok', ['seen']]);
  });

  await t.test('whose results are promises that can be gone into', async () => {
    const result = child(env, 'make() { return { a: { twice: (n) => n * 2 } }; }').make();
    assert.ok(result instanceof Promise);
    assert.equal(await result.a.twice(4), 8);
  });

  await t.test('which are stopped at their limits', async () => {
    const worker = child(env, 'spin() { for (;;); } ok() { return 1; }', { limits: { cpuMs: 50 } });
    await assert.rejects(worker.spin(), /CPU time limit of 50 ms/);
    assert.equal(await worker.ok(), 1);
  });
});

test("without a globalOutbound, a worker has the sandbox's network", async (t) => {
  const host = await startUpstream(t, (request, response) => response.end('reached'));
  const reach = async (options) =>
    child(
      { LOADER: (await openSandbox(t, options)).loader },
      `async get() { return (await fetch('http://${host}/')).text(); }`,
      { globalOutbound: undefined },
    ).get();
  assert.equal(await reach({ network: { allow: [host] } }), 'reached');
  await assert.rejects(reach({}), /not allowed/);
});

test('a stub outlives the program, and fails once the sandbox is disposed', async (t) => {
  const before = childrenOf(process.pid);
  const sandbox = await openSandbox(t);
  const stub = sandbox.loader.get('a', () => code(COUNTER));
  assert.deepEqual([await visit(stub), await visit(stub)], [1, 2]);
  const waiting = child(
    { LOADER: sandbox.loader },
    'wait() { return new Promise((resolve) => setTimeout(resolve, 1e6)); }',
  ).wait();
  process.kill(
    childrenOf(process.pid).find((pid) => !before.includes(pid)),
    'SIGKILL',
  );
  await assert.rejects(waiting, { name: 'SandboxUnavailable' });
  assert.equal(await visit(stub), 1);
  await sandbox.dispose();
  await assert.rejects(visit(stub), { name: 'SandboxUnavailable' });
});

test('Node waits for a call, but not for a warm worker', async (t) => {
  const scratch = new Scratch(t);
  const script = `
    import { createSandbox } from 'hutch';
    const sandbox = await createSandbox({ program: ${JSON.stringify(program)} });
    const worker = sandbox.loader.load(${JSON.stringify(code(COUNTER))});
    console.log(await (await worker.getEntrypoint().fetch('http://a/')).text());`;
  const options = { command: process.execPath, cwd: root, stdin: script };
  const { status, stdout } = await scratch.exec(['--input-type=module'], options);
  assert.deepEqual([status, stdout], [0, '1\n']);
});
