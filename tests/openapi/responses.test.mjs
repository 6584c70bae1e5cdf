// From a response to a value or an error; and what counts as an effect.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { eventually } from '../support/hutch.mjs';
import { asProxy, content, document, listen, sendJson, setUp } from './support.mjs';

const spec = document({
  '/{name}': {
    get: { operationId: 'read', responses: { 200: content({}) } },
    head: { operationId: 'peek' },
    post: { operationId: 'write', requestBody: content({}) },
    delete: { operationId: 'remove' },
    trace: { operationId: 'trace' },
  },
});

/** Answers `/NAME` with `[status, content type, body]`. */
const answering = (answers) => (request, response) => {
  const [status, type, body] = answers[request.url.slice(1)];
  response.writeHead(status, type ? { 'content-type': type } : {}).end(body);
};

test('a body is parsed by its Content-Type', async (t) => {
  const handle = answering({
    json: [
      200,
      'application/vnd.api+JSON; charset=utf-8',
      '\uFEFF{\n"id": 9007199254740993, "$": 1}',
    ],
    untyped: [200, undefined, '[1]'],
    text: [200, 'text/csv', 'é,1'],
    empty: [204],
    bytes: [200, 'image/png', Buffer.from([0, 255])],
    latin: [200, 'text/plain; charset=latin1', Buffer.from([233])],
  });
  const { value, server } = await setUp(t, spec, { handle });
  const got = await value(`const read = (name) => shop.read({ name });
    const json = await read('json'), bytes = await read('bytes');
    return [String(json.id), json.$, await read('untyped'), await read('text'), await read('empty'),
      bytes instanceof Uint8Array && [...bytes], [...await read('latin')], await shop.peek({ name: 'text' })]`);
  assert.deepEqual(got, ['9007199254740993', 1, [1], 'é,1', null, [0, 255], [233], null]);
  assert.equal(server.requests[0].headers.accept, 'application/json');
});

test('any other status is a ToolError with the status and the body', async (t) => {
  const handle = answering({
    missing: [404, 'application/problem+json', '{"detail":"no such order"}'],
    proxy: [502, 'application/json', '<html>'],
    garbled: [200, 'application/json', '{"a":'],
  });
  const { value } = await setUp(t, spec, { handle });
  const [missing, proxy, garbled] = await value(
    `return Promise.all(['missing', 'proxy', 'garbled'].map((name) => fails(shop.read({ name }))))`,
  );
  assert.deepEqual(missing, {
    name: 'ToolError',
    message: 'HTTP 404 Not Found: {"detail":"no such order"}',
    status: 404,
    data: { detail: 'no such order' },
  });
  assert.deepEqual([proxy.name, proxy.status, proxy.data], ['ToolError', 502, '<html>']);
  assert.equal(garbled.name, 'ServerError');
  assert.match(garbled.message, /not valid JSON/);
});

test('safe methods run freely; the others wait for approval, and are sent once', async (t) => {
  const { scratch, config, server, value, command } = await setUp(t, spec);
  assert.deepEqual(await value('return Object.keys(shop)'), ['read', 'peek', 'write', 'remove']);
  const code = `await shop.read({ name: 'a' }); await shop.peek({ name: 'a' });
    return Promise.all([shop.write({ name: 'a' }), shop.remove({ name: 'a' })])`;
  const result = await scratch.run(code, { config, flags: ['--approve', 'later'] });
  const methods = () => server.requests.map(({ method }) => method).sort();
  assert.deepEqual(
    result.pending.map(({ fn, target }) => [fn, target]),
    ['shop.write', 'shop.remove'].map((fn) => [fn, server.url]),
  );
  assert.deepEqual(methods(), ['GET', 'HEAD']);

  config.apis.shop.baseUrl += '/other';
  assert.match((await command('approve', result.runId, '--yes')).stderr, /\/other/);
  config.apis.shop.baseUrl = server.url;
  const approved = await command('approve', result.runId, '--yes');
  assert.equal(approved.status, 0, approved.stderr);
  assert.deepEqual(methods(), ['DELETE', 'GET', 'HEAD', 'POST']);
});

test('a write is sent again by a retry only if the server refused it', async (t) => {
  const handle = (request, response) =>
    request.url === '/cut'
      ? request.socket.destroy()
      : sendJson(response, {}, +request.url.slice(1));
  const { scratch, config, server, value } = await setUp(t, spec, { handle });
  const code = `const ends = [];
    for (const name of ['200', 'cut', '500', '422'])
      ends.push(await shop.write({ name }).then(() => 'ok', (error) => error.name));`;
  const flags = ['--approve', 'all'];
  const { runId, error } = await scratch.run(`${code} throw Error(ends)`, { config, flags });
  assert.equal(error.message, 'ok,ServerError,ToolError,ToolError');
  const retried = await value(`${code} return ends`, { flags: [...flags, '--retry-of', runId] });
  assert.deepEqual(retried, ['ok', 'OutcomeUnknown', 'OutcomeUnknown', 'ToolError']);
  assert.deepEqual(server.urls(), ['/200', '/cut', '/500', '/422', '/422']);
});

test('a response is held to maxOutputBytes, and a request ends with its run', async (t) => {
  const handle = (request, response) => request.url === '/big' && response.write('x'.repeat(5000));
  const { scratch, config, server } = await setUp(t, spec, { handle });
  const big = await scratch.run(`await shop.read({ name: 'big' })`, {
    config: { ...config, caps: { maxOutputBytes: 2000 } },
  });
  assert.match(JSON.stringify(big.error), /maxOutputBytes/);
  const child = scratch.start(['run', '--config', scratch.write('hutch.json', config), '-']);
  child.stdin.end(`await shop.read({ name: 'never' })`);
  await eventually(() => server.requests.length === 2);
  child.kill('SIGINT');
  await eventually(() => server.requests[1].socket.destroyed && child.exitCode !== null);
});

test('redirects keep credentials and writes within the origin', async (t) => {
  const other = await listen(t);
  const redirects = {
    '/moved': [301, '/new'],
    '/kept': [307, '/new'],
    '/see': [303, '/new'],
    '/away': [307, `${other.url}/a file`],
    '/loop': [302, '/loop'],
  };
  const handle = (request, response) => {
    const [status, location] = redirects[request.url] ?? [];
    if (status) response.writeHead(status, { location }).end();
    else sendJson(response, [request.method, `${request.body}`, 'x-key' in request.headers]);
  };
  const { value } = await setUp(t, spec, { handle, entry: { headers: { 'X-Key': 'k' } } });
  const got = await value(`const read = (name) => fails(shop.read({ name }));
    const write = (name) => fails(shop.write({ name, body: 1 }));
    const ends = await Promise.all([read('moved'), write('kept'), write('see'), read('away'),
      write('moved'), write('away'), read('loop')]);
    return ends.map((end) => end.value ?? end.status)`);
  assert.deepEqual(got, [
    ['GET', '', true],
    ['POST', '1', true],
    ['GET', '', true],
    {},
    301,
    307,
    302,
  ]);
  assert.deepEqual(
    other.requests.map(({ method, url, headers }) => [method, url, headers['x-key']]),
    [['GET', '/a%20file', undefined]],
  );
});

test('a public API cannot redirect to a private address', async (t) => {
  const local = await listen(t);
  const handle = (request, response) => response.writeHead(302, { location: local.url }).end();
  const { value, server } = await setUp(t, spec, {
    handle,
    entry: { baseUrl: 'http://api.example' },
  });
  const error = await value(`return fails(shop.read({ name: 'a' }))`, { env: asProxy(server) });
  assert.match(error.message, /private address/);
  assert.deepEqual([server.urls(), local.urls()], [['http://api.example/a'], []]);
});
