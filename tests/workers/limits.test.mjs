// What a child cannot do to its parent, its siblings or the machine.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';
import { childrenOf, eventually, readProc } from '../support/hutch.mjs';
import { startDev, startUpstream } from './support.mjs';

const SUPPORT = fs.readFileSync(new URL('parity/support.js', import.meta.url), 'utf8');

const fromProc = (pid, file, pattern) => pattern.exec(readProc(pid, file))?.[1];
/** A worker lowers it when it is given code: to 128 MiB and a little, or for the parent 1,024. */
const memoryLimitOf = (pid) => Number(fromProc(pid, 'limits', /address space +(\d+)/));
const filtersOf = (pid) => Number(fromProc(pid, 'status', /Seccomp_filters:\s+(\d+)/));
const isAsleep = (pid) => fromProc(pid, 'status', /State:\s+(\w)/) === 'S';

/** A parent in which `ask(NAME)` gives what that member of `probes` returns, or its error. */
async function startProbes(t, probes, flags) {
  const main = `
    import { RpcTarget, WorkerEntrypoint } from 'cloudflare:workers';
    import { child, code, sleep, until } from './support.js';
    const traces = [];
    const failure = (promise) => promise.then(() => 'no error', (error) => error.message);
    export class Service extends WorkerEntrypoint {
      ping() { return 'pong'; }
      hold() { return sleep(1e6); }
      tail(items) { traces.push(...items); }
      fetch() { return new Response('outbound'); }
      deeper(n) {
        const env = { UP: this.ctx.exports.Service({}) };
        const members = 'go(n) { return this.env.UP.deeper(n + 1).catch(() => n); }';
        return child(this.env, members, { env }).go(n);
      }
    }
    export default {
      async fetch(request, env, ctx) {
        const service = ctx.exports.Service({});
        const [, name, id] = new URL(request.url).pathname.split('/');
        return Response.json(await { ${probes} }[name]());
      },
    };`;
  const dev = await startDev(t, { 'main.js': main, 'support.js': SUPPORT }, { flags });
  return { ...dev, ask: (name) => dev.json(`/${name}`) };
}

test('limits hold for each invocation', async (t) => {
  const { ask } = await startProbes(
    t,
    `async spin() {
      const limits = { cpuMs: 50 };
      const worker = child(env, 'spin() { for (;;); } ok() { return 1; }', { limits, tails: [service] });
      const message = await failure(worker.spin());
      await until(() => traces.length);
      return [message, traces[0].outcome, await worker.ok()];
    },
    lower: () => failure(
      env.LOADER.load(code('export default { fetch() { /(a*)*b/.test("a".repeat(99)); } }', { limits: { cpuMs: 9000 } }))
        .getEntrypoint(null, { limits: { cpuMs: 30 } }).fetch('http://a/')),
    async each() {
      const work = 'work() { let n = 0; while (n < 50000) n++; return ++globalThis.calls; }';
      const worker = child(env, work, { limits: { cpuMs: 100 } }, 'globalThis.calls = 0;');
      let calls = 0;
      for (let i = 0; i < 200; i++) calls = await worker.work();
      return calls;
    },
    later: () => failure(child(env,
      'async go() { for (;;) { for (let n = 0; n < 1e5; n++); await scheduler.wait(1); } }',
      { limits: { cpuMs: 40 } }).go()),
    itself: () => failure(child(env,
      'async go() { for (;;) await exports.default.work(); } work() { for (let n = 0; n < 1e5; n++); }',
      { limits: { cpuMs: 40 } }).go()),
    start: () => failure(child(env, '', { limits: { cpuMs: 10 } }, 'for (;;);').go()),
    async subrequests() {
      const worker = child(env,
        \`async count() {
          let n = 0;
          try { for (;; n++) await (n % 2 ? this.env.UP.ping() : fetch('http://a/')); } catch (e) { return [n, e.message]; }
        }\`,
        { limits: { subRequests: 3 }, env: { UP: service }, globalOutbound: service });
      return [await worker.count(), (await worker.count())[0]];
    },
    memory: () => failure(child(env, 'eat() { for (const all = []; ; ) all.push(new Uint8Array(1 << 20)); }').eat()),
    depth: () => service.deeper(0),`,
    ['--memory-mb', '32'],
  );
  const tooLong = (ms) => `The worker exceeded its CPU time limit of ${ms} ms.`;
  assert.deepEqual(await ask('spin'), [tooLong(50), 'exceededCpu', 1]);
  assert.equal(await ask('lower'), tooLong(30));
  assert.equal(await ask('each'), 200);
  assert.equal(await ask('later'), tooLong(40));
  assert.equal(await ask('itself'), tooLong(40));
  assert.match(await ask('start'), /CPU time limit while it started/);
  const refusal = 'Too many subrequests: the limit for one invocation is 3.';
  assert.deepEqual(await ask('subrequests'), [[3, refusal], 3]);
  assert.match(await ask('memory'), /exceeded its memory limit/);
  assert.equal(await ask('depth'), 14);
});

test('a child that rewrites the runtime gains nothing', async (t) => {
  // Each child has the runtime send what it never would, by way of the prototypes that it uses.
  const { ask } = await startProbes(
    t,
    `async handles() {
      const tamper = \`
        const map = Array.prototype.map;
        function forge(handle) { Array.prototype.map = () => (Array.prototype.map = map, [handle]); }\`;
      const members = 'give(handle) { forge(handle); return () => {}; }';
      const worker = child(env, members, { globalOutbound: service, tails: [service] }, tamper);
      return Promise.all([0, 1, 2, 3].map((handle) => failure(worker.give(handle))));
    },
    number: () => failure(child(env,
      'give() { Array.prototype.map = () => [10n ** 500n]; return () => {}; }').give()),
    malformed: () => failure(child(env, 'give() { Array.prototype.map = () => ["x"]; return () => {}; }').give()),
    ping: () => service.ping(),`,
  );
  const disposed = 'The message holds a stub that has been disposed of.';
  assert.deepEqual(await ask('handles'), Array(4).fill(disposed));
  assert.match(await ask('number'), /crashed: a number is too long/);
  assert.match(await ask('malformed'), /crashed: .* malformed/);
  assert.equal(await ask('ping'), 'pong');
});

const COUNT = `count: async () => (await env.LOADER.get(id, () =>
  code('let n = 0; export default { fetch: () => Response.json(++n) };')).getEntrypoint().fetch('http://a/')).json(),`;

test('the number of children is bounded', async (t) => {
  const { ask, child } = await startProbes(
    t,
    `${COUNT}
    crowd: () => Promise.all(Array.from({ length: 12 }, (_, n) =>
      child(env, 'async echo(n) { await scheduler.wait(10); return n; }').echo(n))),`,
    ['--max-workers', '3'],
  );
  const seen = [];
  for (const id of 'abcadab') seen.push(await ask(`count/${id}`));
  assert.deepEqual(seen, [1, 1, 1, 2, 1, 3, 1], 'the least recently used makes way');
  assert.deepEqual(await ask('crowd'), [...Array(12).keys()], 'the rest wait their turn');

  for (let id = 0; id < 100; id++) assert.equal(await ask(`count/n${id}`), 1);
  // The parent, three children, two zygotes, and as many warm workers as a rush can leave.
  await eventually(() => childrenOf(child.pid).length <= 18);
  await eventually(() => fs.readdirSync(`/proc/${child.pid}/fd`).length <= 60);
});

test('one request may keep only so many children busy', async (t) => {
  const { ask } = await startProbes(
    t,
    `async together() {
      const { promise, resolve } = Promise.withResolvers();
      const workers = [1, 2, 3].map(() => child(env, 'wait(until) { return until(); }'));
      const calls = [0, 1, 0].map((at) => failure(workers[at].wait(() => promise)));
      const refused = await failure(workers[2].wait(() => 0));
      resolve();
      return [...(await Promise.all(calls)), refused];
    },
    async inTurn() {
      for (let n = 0; n < 6; n++) await child(env, 'ok() {}').ok();
      return 'done';
    },
    nested: () => service.deeper(1),`,
    ['--max-children', '2'],
  );
  const refusal = 'Too many workers: one request may keep 2 busy at once.';
  const wanted = [...Array(3).fill('no error'), refusal];
  assert.deepEqual(await Promise.all([ask('together'), ask('together')]), [wanted, wanted]);
  assert.equal(await ask('inTurn'), 'done');
  assert.equal(await ask('nested'), 2, 'calling back into the parent renews nothing');
});

test("what a child sends cannot fill its parent's memory", async (t) => {
  const { ask } = await startProbes(
    t,
    `async heavy() {
      const worker = child(env, \`
        objects(n) { return Array.from({ length: n }, () => ({})); }
        call(n) { return this.env.UP.ping(this.objects(n)); }
        async calls(n) { await Promise.all([1, 2, 3].map(() => this.env.UP.hold(this.objects(n)))); }
        patterns() { return [1, 2].map(() => new RegExp('a'.repeat(40000))); }
        text() { return 'é'.repeat(15 << 20); }\`, { env: { UP: service } });
      return [
        await failure(worker.objects(8e5)), await failure(worker.call(8e5)), await failure(worker.calls(3e5)),
        await failure(worker.patterns()), (await worker.objects(1e5)).length, (await worker.text()).length,
      ];
    },`,
    ['--memory-mb', '512'],
  );
  const [answer, call, calls, patterns, ...sizes] = await ask('heavy');
  assert.match(answer, /too much of its receiver's memory/);
  assert.match(call, /too much of its receiver's memory/);
  assert.match(calls, /too many calls under way/);
  assert.match(patterns, /regular expressions may have/);
  assert.deepEqual(sizes, [1e5, 15 << 20]);
});

test('children that answer all at once cannot get their parent stopped', async (t) => {
  const held = [];
  const host = await startUpstream(t, (request, response) => held.push(response));
  const { ask, child, lines } = await startProbes(
    t,
    `flood: () => Promise.all(Array.from({ length: 10 }, () => failure(child(env,
      \`async give() {
        await fetch('http://${host}/');
        this.ctx.waitUntil(scheduler.wait(1).then(() => console.log('given')));
        return new ArrayBuffer(31 << 20);
      }\`, { globalOutbound: undefined }).give()))),`,
    ['--allow-net', host],
  );
  const flood = ask('flood');
  await eventually(() => held.length === 10);
  const parent = childrenOf(child.pid).find((pid) => memoryLimitOf(pid) > 2 ** 30);
  process.kill(parent, 'SIGSTOP');
  for (const response of held) response.end();
  await eventually(() => lines.filter((line) => line.endsWith('given')).length === 10);
  process.kill(parent, 'SIGCONT');
  assert.deepEqual(
    new Set(await flood),
    new Set(['no error', 'The answer was dropped: too many large ones wait to be read.']),
  );
});

test('a warm process that dies before it has read its code is replaced', async (t) => {
  const { ask, child, logged } = await startProbes(
    t,
    `ping: () => service.ping(),
    go() {
      const answer = child(env, 'ok() { return "ok"; }').ok();
      console.log('sent');
      return answer;
    },`,
  );
  await ask('ping');
  // A worker has a filter, which a zygote lacks, and has yet to lower its limit on memory.
  const isWarm = (pid) =>
    filtersOf(pid) > filtersOf(child.pid) && !(memoryLimitOf(pid) < 2 ** 31) && isAsleep(pid);
  const warm = await eventually(() => {
    const found = childrenOf(child.pid).filter(isWarm);
    return found.length >= 4 && found;
  });
  for (const pid of warm) process.kill(pid, 'SIGSTOP');
  const answer = ask('go');
  await logged(/sent/);
  for (const pid of warm) process.kill(pid, 'SIGKILL');
  assert.equal(await answer, 'ok');
});

test('an idle child is evicted', async (t) => {
  const { ask, child } = await startProbes(t, COUNT, ['--idle-ms', '1']);
  for (let id = 0; id < 30; id++) await ask(`count/${id}`);
  await eventually(() => childrenOf(child.pid).length <= 15);
  assert.equal(await ask('count/0'), 1);
});

test('a child that is killed rejects its callers, and the parent goes on', async (t) => {
  const { ask, child, logged } = await startProbes(
    t,
    `async wait() {
      const members = 'wait() { console.log("waits"); return scheduler.wait(1e6); }';
      return [await failure(child(env, members).wait()), await service.ping()];
    },
    ping: () => service.ping(),`,
  );
  await ask('ping');
  const waiting = ask('wait');
  await logged(/waits/);
  process.kill(
    childrenOf(child.pid).find((pid) => memoryLimitOf(pid) < 2 ** 30),
    'SIGKILL',
  );
  const [message, pong] = await waiting;
  assert.match(message, /^The worker crashed/);
  assert.equal(pong, 'pong');
});

test('what an invocation leaves behind ends with it, but not while another may use it', async (t) => {
  const { ask } = await startProbes(
    t,
    `async timers() {
      const worker = child(env, \`
        start() { setInterval(() => ticks++, 1); }
        async ticks() { await scheduler.wait(30); return ticks; }\`, {}, 'let ticks = 0;');
      await worker.start();
      return worker.ticks();
    },
    async shared() {
      const worker = child(env, \`
        async first() { await (ready ??= scheduler.wait(20)); }
        async second() { await (ready ??= scheduler.wait(20)); await scheduler.wait(20); return this.env.UP.ping(); }\`,
        { env: { UP: service } }, 'let ready;');
      return (await Promise.all([worker.first(), worker.second()]))[1];
    },`,
  );
  assert.equal(await ask('timers'), 0);
  assert.equal(await ask('shared'), 'pong');
});
