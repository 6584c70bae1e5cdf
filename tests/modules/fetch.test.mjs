import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { Scratch } from '../support/hutch.mjs';
import { redirector, serve } from './support.mjs';

const PREAMBLE = `const text = (...args) => fetch(...args).then((r) => r.text(), (e) => e.name + ': ' + e.message);`;

const fetching = (t, allow, code, options) =>
  new Scratch(t).value(`${PREAMBLE}\n${code}`, { config: { network: { allow } }, ...options });

test('fetch is off by default, and --allow-net opens one host', async (t) => {
  const [listed, other] = [await serve(t), await serve(t)];
  const code = `${PREAMBLE} return [await text('${listed.url}'), await text('${other.url}')]`;
  const home = new Scratch(t);
  for (const message of await home.value(code)) assert.match(message, /TypeError.*not allowed/);
  const [answer, refusal] = await home.value(code, { flags: ['--allow-net', listed.host] });
  assert.equal(answer, 'ok');
  assert.match(refusal, /TypeError.*not allowed.*network\.allow/);
  assert.deepEqual([listed.requests.length, other.requests.length], [1, 0]);
});

test('methods, headers and bodies go both ways', async (t) => {
  const server = await serve(t, ({ method, body, url }, response) => {
    if (url === '/empty') return response.writeHead(204).end();
    const headers = {
      'set-cookie': ['a=1', 'b=2'],
      'content-encoding': 'gzip',
      'x-name': 'caf\xe9',
    };
    response.writeHead(201, 'Made', headers).end(gzipSync(`${method} ${body.toString('hex')}`));
  });
  const value = await fetching(
    t,
    [server.host],
    `const url = '${server.url}/path?q=1';
    const response = await fetch(url + '#part', { method: 'POST', body: 'é', headers: { 'X-Own': 'mine', Host: 'other' } });
    const { status, statusText, redirected, headers } = response;
    return [status, statusText, response.url === url, redirected, headers.getSetCookie(), headers.get('x-name'),
      await response.text(), await text(url, { method: 'PUT', body: Uint8Array.of(0, 255) }),
      await text(url, { method: 'PATCH', body: new Blob(['a']).stream(), duplex: 'half' }),
      await text(url, { method: 'HEAD' }), (await fetch('${server.url}/empty')).body];`,
  );
  assert.deepEqual(value, [
    201,
    'Made',
    true,
    false,
    ['a=1', 'b=2'],
    'café',
    'POST c3a9',
    'PUT 00ff',
    'PATCH 61',
    '',
    null,
  ]);
  const { host, 'x-own': own, 'content-type': type } = server.requests[0].headers;
  assert.deepEqual([host, own, type], [server.host, 'mine', 'text/plain;charset=UTF-8']);
});

test('added headers reach their own host alone, and never the guest', async (t) => {
  const [keyed, other] = [await serve(t, redirector), await serve(t)];
  // The entry without a port covers both servers.
  for (const host of [keyed.host, '127.0.0.1']) {
    const config = { network: { allow: [{ host, headers: { 'X-Key': '${KEY}' } }, other.host] } };
    const result = await new Scratch(t).run(
      `${PREAMBLE} const headers = { 'x-key': 'forged', authorization: 'own' };
      return [await text('${keyed.url}/?to=/here', { headers }),
        await text('${keyed.url}/?to=${other.url}', { headers: { authorization: 'own' } })]`,
      { config, env: { KEY: 'sesame' } },
    );
    assert.deepEqual(result.value, ['ok', 'ok']);
    assert.doesNotMatch(JSON.stringify(result), /sesame/);
    const seen = (server) =>
      server.requests.splice(0).map(({ headers }) => [headers['x-key'], headers.authorization]);
    assert.deepEqual(seen(keyed), Array(3).fill(['sesame', 'own']));
    assert.deepEqual(seen(other), [[undefined, undefined]]);
  }
});

test('the policy holds for every redirect', async (t) => {
  const unlisted = await serve(t);
  const listed = await serve(t, (request, response) =>
    request.url === '/loop'
      ? response.writeHead(302, { location: '/loop' }).end()
      : redirector(request, response),
  );
  const marker = new Scratch(t).write('marker', 'private');
  const value = await fetching(
    t,
    [listed.host],
    `const via = (to, status = 302) => '${listed.url}/?' + new URLSearchParams({ to, status });
    const followed = await fetch(via('/a b'));
    const post = { method: 'POST', body: 'x' };
    return {
      followed: [followed.redirected, followed.url],
      posts: [await text(via('/kept', 307), post), await text(via('/dropped', 303), post)],
      manual: (await fetch(via('${unlisted.url}'), { redirect: 'manual' })).status,
      refused: [await text(via(via('${unlisted.url}'))), await text(via('file://${marker}')), await text('file://${marker}'),
        await text(via('/a'), { redirect: 'error' }), await text('${listed.url}/loop')],
    };`,
  );
  assert.deepEqual(
    [value.followed, value.posts, value.manual],
    [[true, `${listed.url}/a%20b`], ['ok', 'ok'], 302],
  );
  for (const message of value.refused) assert.match(message, /^TypeError: fetch failed/);
  const arrival = (path) =>
    listed.requests.filter(({ url }) => url === path).map((r) => `${r.method} ${r.body}`);
  assert.deepEqual([arrival('/kept'), arrival('/dropped')], [['POST x'], ['GET ']]);
  assert.equal(unlisted.requests.length, 0);

  const withUser = `${listed.url}/?to=http://ada@${listed.host}/`;
  assert.match(await fetching(t, [listed.host], `return text('${withUser}')`), /a user name/);
});

test('a loopback address must be listed itself, whatever name leads to it', async (t) => {
  const server = await serve(t);
  const byName = `text('http://localhost:${server.port}')`;
  const code = `return [await ${byName}, await text('${server.url}'), await text('http://0x7f.1:${server.port}')]`;
  for (const message of await fetching(t, ['localhost', '*'], code)) {
    assert.match(message, /not allowed: it is the loopback address/);
  }
  assert.equal(server.requests.length, 0);
  assert.equal(await fetching(t, ['localhost', server.host], `return ${byName}`), 'ok');
});

test('a response is bounded in size and in time', async (t) => {
  const server = await serve(t, ({ url }, response) => {
    if (url === '/bomb')
      response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(Buffer.alloc(1e6)));
    else response.write('never ends');
  });
  const limitOf = async (path, ...cap) =>
    (
      await new Scratch(t).run(`await fetch('${server.url}${path}')`, {
        flags: ['--allow-net', server.host, ...cap],
      })
    ).limit;
  assert.equal(await limitOf('/bomb', '--max-output-bytes', '100000'), 'output');
  assert.equal(await limitOf('/slow', '--timeout-ms', '300'), 'timeout');
});

test('an aborted request is stopped', async (t) => {
  let close;
  const closed = new Promise((resolve) => (close = resolve));
  let arrive;
  const arrived = new Promise((resolve) => (arrive = resolve));
  const server = await serve(t, async ({ url }, response) => {
    if (url === '/slow') return arrive(response.on('close', close));
    await (url === '/arrived' ? arrived : closed);
    response.end('ok');
  });
  const value = await fetching(
    t,
    [server.host],
    `const stopper = new AbortController();
    const slow = text('${server.url}/slow', { signal: stopper.signal });
    await text('${server.url}/arrived');
    stopper.abort();
    return [await slow, await text('${server.url}/closed')];`,
  );
  assert.match(value[0], /^AbortError/);
  assert.equal(value[1], 'ok');
});

test('a request with an effect can be made to need approval', async (t) => {
  const server = await serve(t);
  const config = { network: { allow: [server.host] }, approval: { require: ['fetch.send'] } };
  const code = `return [await text('${server.url}'), await text('${server.url}', { method: 'DELETE' })]`;
  const [read, change] = await fetching(t, [], code, { config });
  assert.equal(read, 'ok');
  assert.match(change, /^ApprovalRejected/);
  assert.equal(server.requests.length, 1);
});

test('https needs a trusted certificate for that host, and keeps added headers to itself', async (t) => {
  const home = new Scratch(t);
  const request =
    'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem ' +
    '-subj /CN=test -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', request.split(' '), { cwd: home.dir, stdio: 'pipe' });
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => fs.readFileSync(home.path(name)));
  const [secure, plain] = [await serve(t, redirector, { key, cert }), await serve(t)];
  const misnamed = `https://localhost:${secure.port}`;
  const allow = [{ host: secure.url, headers: { 'X-Key': 'sesame' } }, misnamed, plain.host];

  assert.match(await fetching(t, allow, `text('${secure.url}')`), /TypeError.*certificate/);
  assert.equal(secure.requests.length, 0);

  const [answer, redirected, wrongName, inTheClear] = await fetching(
    t,
    allow,
    `return [await text('${secure.url}'), await text('${secure.url}/?to=${plain.url}'),
      await text('${misnamed}'), await text('http://${secure.host}')]`,
    { env: { SSL_CERT_FILE: home.path('cert.pem') } },
  );
  assert.deepEqual([answer, redirected], ['ok', 'ok']);
  assert.match(wrongName, /TypeError.*certificate/);
  assert.match(inTheClear, /not allowed/);
  const keysAt = ({ requests }) => requests.map(({ headers }) => headers['x-key']);
  assert.deepEqual([keysAt(secure), keysAt(plain)], [['sesame', 'sesame'], [undefined]]);
});
