import { child, probing } from './support.js';

const MEMBERS = `
  echo(value) { return value; }
  instance() { return new (class Point {})(); }
  async request(r) { return [r.method, r.url, r.redirect, r.headers.get('x'), await r.text()]; }
  response() { return new Response('body', { status: 201, statusText: 'Made', headers: { x: 'y' } }); }
  stream() { return new Response('streamed').body; }
  broken() { return new ReadableStream({ type: 'bytes', pull(c) { c.error(new Error('broke')); } }); }
  async write(stream) {
    const writer = stream.getWriter();
    await writer.write(new TextEncoder().encode('written'));
    await writer.close();
  }
  async fetch(request) {
    let change = 'changed';
    try { request.headers.set('a', 'b'); } catch (error) { change = error.name; }
    const headers = [['set-cookie', 'a=1'], ['set-cookie', 'b=2']];
    const body = [...new Uint8Array(await request.arrayBuffer())];
    const seen = [change, request.url, request.redirect, [...request.headers], body];
    return Response.json(seen, { headers, status: 404 });
  }`;

const canChange = ({ headers }) => {
  try {
    headers.set('a', 'b');
    return true;
  } catch {
    return false;
  }
};

export default probing((env) => {
  const worker = child(env, MEMBERS);
  const crosses = (value) => async () => typeof (await worker.echo(value));
  return {
    async graph() {
      const shared = { n: 1 };
      const sent = { a: shared, b: shared, list: [shared] };
      sent.self = sent;
      const got = await worker.echo(sent);
      return [got.a === got.b, got.list[0] === got.a, got.self === got];
    },
    async views() {
      const { buffer } = new Uint8Array([1, 2, 3, 4]);
      const [a, b] = await worker.echo([new Uint8Array(buffer, 1, 2), new DataView(buffer)]);
      return [[...a], a.byteOffset, a.buffer === b.buffer];
    },
    instance: crosses(new (class Point {})()),
    returnedInstance: () => worker.instance(),
    subclassOfMap: crosses(new (class Table extends Map {})()),
    symbol: crosses(Symbol('s')),
    weakMap: crosses(new WeakMap()),
    promise: crosses([Promise.resolve()]),
    url: crosses(new URL('https://a.test')),
    noPrototype: crosses(Object.create(null)),
    loader: crosses(env.LOADER),
    entrypoint: crosses(worker),
    toJSON: async () => Object.keys(await worker.echo({ $: 1, toJSON: 2 })),
    tooLarge: crosses('x'.repeat(33 << 20)),
    large: async () => (await worker.echo(new Uint8Array(20 << 20))).length,
    async blob() {
      const blob = await worker.echo(new Blob(['hi'], { type: 'text/x' }));
      return [blob.type, await blob.text()];
    },
    async headers() {
      const headers = await worker.echo(new Headers({ a: '1' }));
      return [[...headers], canChange({ headers })];
    },
    request: () =>
      worker.request(
        new Request('https://a.test/p', { method: 'PUT', body: 'b', headers: { x: 1 } }),
      ),
    async response() {
      const got = await worker.response();
      return [got.status, got.statusText, [...got.headers], canChange(got), await got.text()];
    },
    stream: async () => new Response(await worker.stream()).text(),
    brokenStream: async () => new Response(await worker.broken()).text(),
    async movedStream() {
      const { body } = new Response('there and back');
      const text = await new Response(await worker.echo(body)).text();
      return [text, body.locked];
    },
    async writable() {
      const { readable, writable } = new TransformStream();
      return (await Promise.all([new Response(readable).text(), worker.write(writable)]))[0];
    },
    async fetched() {
      const got = await worker.fetch('https://a.test/p#part', {
        method: 'POST',
        body: new Uint8Array([0, 255]),
        headers: { 'X-A': 'b' },
      });
      const { status, statusText, url, headers } = got;
      return [status, statusText, url, [...headers], canChange(got), await got.json()];
    },
    fetchedText: async () =>
      (await worker.fetch('https://a.test', { method: 'POST', body: 'é' })).json(),
    fetchedNothing: async () => (await worker.fetch('https://a.test')).json(),
    head: async () => (await worker.fetch('https://a.test', { method: 'HEAD' })).text(),
    badUrl: () => worker.fetch('/relative'),
  };
});
