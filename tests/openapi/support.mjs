// A local HTTP API that records what it gets, and documents to describe it.
import { once } from 'node:events';
import http from 'node:http';
import { Scratch } from '../support/hutch.mjs';

export const sendJson = (response, value, status = 200) =>
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value));

/** `handle(request, response)` sees the request's `body` as a Buffer. By default it answers `{}`. */
export async function listen(t, handle = (request, response) => sendJson(response, {})) {
  const requests = [];
  const server = http.createServer(async (request, response) => {
    request.body = Buffer.concat(await request.toArray());
    requests.push(request);
    handle(request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close().closeAllConnections());
  const urls = () => requests.map(({ url }) => url);
  return { url: `http://127.0.0.1:${server.address().port}`, requests, urls };
}

/** The environment in which the server answers for every host, and so counts as a public one. */
export const asProxy = ({ url }) => ({ http_proxy: url, no_proxy: '', NO_PROXY: '' });

export const document = (paths, more) => ({
  openapi: '3.1.0',
  info: { title: 'Shop', version: '1' },
  paths,
  ...more,
});

export const ref = (name, kind = 'schemas') => ({ $ref: `#/components/${kind}/${name}` });
export const content = (schema, type = 'application/json', more = {}) => ({
  content: { [type]: { schema, ...more } },
});

/** Programs get `fails(promise)`, which gives the fields of its error. */
const PRELUDE = `const fails = (call) => call.then(
  (value) => ({ value }), (error) => ({ name: error.name, message: error.message, ...error }));\n`;

/** The API `shop`, with its server. `entry` adds to its config, and may be a function of the URL. */
export async function setUp(t, spec, { handle, entry } = {}) {
  const scratch = new Scratch(t);
  const server = await listen(t, handle);
  const more = typeof entry === 'function' ? entry(server.url) : entry;
  scratch.write('shop.spec', typeof spec === 'function' ? spec(server.url) : spec);
  const config = { apis: { shop: { spec: './shop.spec', baseUrl: server.url, ...more } } };
  const value = (code, options) =>
    scratch.value(PRELUDE + code, { config, flags: ['--approve', 'all'], ...options });
  const command = (...args) =>
    scratch.exec([...args, '--config', scratch.write('hutch.json', config)]);
  return { scratch, server, config, value, command };
}
