// What a handler is given: its props, its request, and the helpers of the Workers runtime.
import { WorkerEntrypoint } from 'cloudflare:workers';
import { child, code, probing, until } from './support.js';

const traces = [];

export class Service extends WorkerEntrypoint {
  grow() {
    const { seen } = this.ctx.props;
    return seen.add(seen.size).size;
  }
  fetch({ url, method, headers }) {
    if (url.endsWith('/old')) return Response.redirect('https://a.test/new');
    return Response.json([method, headers.get('content-type'), headers.get('content-length')]);
  }
  tail(items) {
    traces.push(...items);
  }
}

const PROPS = `import { WorkerEntrypoint } from 'cloudflare:workers';
  export default class extends WorkerEntrypoint { bump() { return ++this.ctx.props.n; } }`;

export default probing((env, ctx) => {
  const service = ctx.exports.Service({});
  const inChild = (body) => child(env, `async go() { ${body} }`, { globalOutbound: service }).go();
  const through = (stream, ...chunks) =>
    inChild(`const { readable, writable } = new ${stream};
      const writer = writable.getWriter();
      const writes = [...[${chunks}].map((chunk) => writer.write(chunk)), writer.close()];
      return (await Promise.all([new Response(readable).text(), ...writes]))[0];`);
  const answer = (response) =>
    child(env, `fetch() { return ${response}; }`).fetch('https://a.test/');
  return {
    async propsAreTakenAtOnce() {
      const props = { n: 1 };
      const entrypoint = env.LOADER.load(code(PROPS)).getEntrypoint(null, { props });
      props.n = 10;
      return [await entrypoint.bump(), await entrypoint.bump()];
    },
    async propsAreCopiedWhole() {
      const seen = new Set();
      const UP = ctx.exports.Service({ props: { seen } });
      seen.add('late');
      const members = 'async go() { return [await this.env.UP.grow(), await this.env.UP.grow()]; }';
      return [await child(env, members, { env: { UP } }).go(), await UP.grow(), seen.size];
    },
    using: () =>
      inChild(`const closed = [];
        for (const name of 'ab') { using one = { [Symbol.dispose]: () => closed.push(name) }; }
        { await using other = { [Symbol.asyncDispose]: async () => closed.push('c') }; }
        return closed;`),
    nullOptions: () => typeof env.LOADER.load(code(PROPS)).getEntrypoint(null, null),
    bareSuper: () => child(env, 'constructor() { super(); } go() {}').go(),
    fetchArguments: async () => (await answer('Response.json(arguments.length)')).json(),
    tags: () => [String(service), Object.prototype.toString.call(service.grow)],
    noBody: async () => (await answer('new Response(null)')).body === null,
    statusText: async () => (await answer('new Response(null, { status: 205 })')).statusText,
    method: () => inChild(`return (await fetch('https://a.test/', { method: 'patch' })).json();`),
    redirectedPost: () =>
      inChild(`return (await fetch('https://a.test/old', { method: 'POST', body: 'a' })).json();`),
    abortedWait: () => inChild('await scheduler.wait(1e6, { signal: AbortSignal.timeout(1) });'),
    identityStream: () => through('IdentityTransformStream()', '"a"', 'new Int8Array([98]).buffer'),
    fixedStream: () => through('FixedLengthStream(2)', '"a"', '"b"'),
    shortStream: () => through('FixedLengthStream(2)', '"a"'),
    longStream: () => through('FixedLengthStream(2)', '"abc"'),
    async tracedHeaders() {
      const headers = { authorization: 'a', cookie: 'b', 'x-api-key': 'c', 'x-other': 'd' };
      const main = 'export default { fetch() { console.log(/a/); return new Response("a"); } };';
      const worker = env.LOADER.get('traced', () => code(main, { tails: [service] }));
      await (await worker.getEntrypoint().fetch('https://a.test/', { headers })).text();
      await until(() => traces.length);
      return [traces[0].event.request.headers, traces[0].logs[0].message];
    },
  };
});
