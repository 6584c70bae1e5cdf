import { WorkerEntrypoint } from 'cloudflare:workers';
import { child, code, probing, sleep, until } from './support.js';

const notes = [];
const traces = [];

export class Service extends WorkerEntrypoint {
  note(text) {
    notes.push(text);
  }
  tail(items) {
    traces.push(...items);
  }
  async fetch(request) {
    const { pathname } = new URL(request.url);
    if (pathname === '/loop') return Response.redirect(request.url, 302);
    if (pathname === '/307') return Response.redirect('https://b.test/echo', 307);
    if (pathname === '/text') return 'no response';
    const { method, headers } = request;
    return Response.json([method, headers.get('authorization'), await request.text()]);
  }
}

export default probing((env, ctx) => {
  const service = ctx.exports.Service({});
  const fields = { globalOutbound: service, env: { UP: service } };
  const run = (body, more) => child(env, `async run() { ${body} }`, { ...fields, ...more }).run();
  const answer = (body, init) =>
    child(env, `async fetch(request) { ${body} }`, fields).fetch('https://a.test/', init);
  const noted = async (text) => (await until(() => notes.includes(text)), notes.includes(text));
  const traced = async (start) => {
    traces.length = 0;
    await start({ tails: [service] }).catch(() => {});
    await until(() => traces.length);
    const [{ outcome, event, logs, exceptions }] = traces;
    const thrown = exceptions.slice(0, 1).map(({ name, message }) => [name, message]);
    return [outcome, event.rpcMethod, logs.map((log) => [log.level, log.message]), thrown];
  };
  return {
    endlessRedirect: () => run(`await fetch('https://a.test/loop');`),
    keptBody: () =>
      run(`const init = { method: 'PUT', body: 'b', headers: { authorization: 'a' } };
           return (await fetch('https://a.test/307', init)).json();`),
    outboundGivesText: () => run(`await fetch('https://a.test/text');`),
    otherScheme: () => run(`await fetch('ftp://a.test/');`),
    fetchedHeaders: () => run(`(await fetch('https://a.test/')).headers.set('a', 'b');`),
    aborted: () =>
      answer('await scheduler.wait(5000);', { signal: AbortSignal.timeout(5) }).then(() => 1),
    async empty() {
      const { status, body } = await answer('return new Response(null, { status: 204 });');
      return [status, body];
    },
    networkError: async () => (await answer('return Response.error();')).status,
    textChunks: async () =>
      (
        await answer(
          `return new Response(new ReadableStream({ start(c) { c.enqueue('a'); c.close(); } }));`,
        )
      ).text(),
    form: async () => {
      const body = new URLSearchParams({ a: 'é' });
      const reading = `return new Response((await request.formData()).get('a'));`;
      return (await answer(reading, { method: 'POST', body })).text();
    },
    async usedBody() {
      const request = new Request('https://a.test/', { method: 'POST', body: 'b' });
      await service.fetch(request);
      return request.bodyUsed;
    },
    async lateWriter() {
      const writing = `
        const { readable, writable } = new TransformStream();
        const writer = writable.getWriter();
        scheduler.wait(10).then(() => writer.write(new Uint8Array([65]))).then(() => writer.close());
        return new Response(readable);`;
      return (await answer(writing)).text();
    },
    async importedWaitUntil() {
      await run(`waitUntil(scheduler.wait(10).then(() => this.env.UP.note('late')));`);
      return noted('late');
    },
    async withoutWaitUntil() {
      await run(`setTimeout(() => this.env.UP.note('dropped'), 100);`);
      await sleep(200);
      return notes.includes('dropped');
    },
    async unawaitedCall() {
      await run(`this.env.UP.note('sent'); await scheduler.wait(1);`);
      return noted('sent');
    },
    survivesRejection: () =>
      run(`Promise.reject(new Error('a')); await scheduler.wait(1); return 1;`),
    timerId: () => run('return typeof setTimeout(() => {});'),
    sameEnv: () =>
      child(env, 'run() { const { env } = this; env.n = (env.n ?? 0) + 1; return env.n; }').run(),
    tracedCall: () => traced((more) => run(`console.error(null, 'a', [1]); console.info();`, more)),
    tracedThrow: () => traced((more) => run(`throw new TypeError('t');`, more)),
    async separateIds() {
      const source = code('let n = 0; export default { fetch: () => Response.json(++n) };');
      const visit = async (id) =>
        (
          await env.LOADER.get(id, () => source)
            .getEntrypoint()
            .fetch('http://a/')
        ).json();
      return [await visit('x'), await visit('y'), await visit('x'), await visit(undefined)];
    },
    order() {
      const worker = child(env, 'add(n) { return (seen += n); }', {}, 'let seen = "";');
      return Promise.all([1, 2, 3].map((n) => worker.add(n)));
    },
    notAnEntrypoint: () =>
      env.LOADER.load(code('export default class { fetch() { return new Response(); } }'))
        .getEntrypoint()
        .fetch('http://a/'),
  };
});
