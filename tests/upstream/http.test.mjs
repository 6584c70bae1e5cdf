// Remote servers that misbehave. Those that behave are in sdk.test.mjs.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';

import { LOCAL_WRITE } from '../support/annotations.mjs';
import { eventually, Scratch } from '../support/hutch.mjs';
import { bodyOf, caught, Gateway, listen } from './support.mjs';

const json = { 'content-type': 'application/json' };
const stream = { 'content-type': 'text/event-stream' };
const resultFor = (id, result) => JSON.stringify({ jsonrpc: '2.0', id, result });
const okFor = (id) => resultFor(id, { content: [{ type: 'text', text: 'ok' }] });

/**
 * A legacy server with sessions. `tools` maps a name to what answers its calls, and `intercept`
 * may answer any request first, by returning something.
 */
async function remote(t, tools = {}, intercept = () => {}) {
  const server = { seen: [], session: 1 };
  const all = { ok: (response, id) => response.writeHead(200, json).end(okFor(id)), ...tools };
  server.count = (what) => server.seen.filter((each) => each.what === what).length;
  server.url = await listen(t, async (request, response) => {
    const { id, method, params } = JSON.parse((await bodyOf(request)) || '{}');
    const what = params?.name ?? method ?? request.method;
    const reply = (result, more) =>
      response.writeHead(200, { ...json, ...more }).end(resultFor(id, result));
    server.seen.push({ what, headers: request.headers });
    if (intercept(request, response, what, id)) return;
    const session = request.headers['mcp-session-id'];
    if (method === 'initialize') {
      const hello = { protocolVersion: '2025-11-25', capabilities: { tools: {} } };
      reply(hello, { 'mcp-session-id': `s${server.session}` });
    } else if (!session) response.writeHead(400).end();
    else if (request.method === 'GET') response.writeHead(405).end();
    else if (session !== `s${server.session}`) response.writeHead(404).end();
    else if (method === 'tools/list')
      reply({ tools: Object.keys(all).map((name) => ({ name, annotations: LOCAL_WRITE })) });
    else if (method === 'tools/call') all[params.name](response, id, server);
    else response.writeHead(202).end();
  });
  return server;
}

/** What each expression gives or throws, in one run. */
function outcomes(t, entry, expressions, options) {
  const code = `return [${expressions.map(caught)}]`;
  return new Scratch(t).value(code, { config: { mcpServers: { s: entry } }, ...options });
}

const forget = (response, id, server) => {
  server.session++;
  response.writeHead(200, json).end(okFor(id));
};

describe('a remote server', { concurrency: 3 }, () => {
  test("gets the config's headers and its session, which is ended at last", async (t) => {
    const server = await remote(t);
    const headers = { Authorization: 'Bearer ${TOKEN}', Accept: 'text/html' };
    const options = { env: { TOKEN: 'open-sesame' } };
    assert.deepEqual(await outcomes(t, { url: server.url, headers }, ['s.ok()'], options), ['ok']);
    await eventually(() => server.count('DELETE'));
    const seen = server.seen.filter(({ what }) => what !== 'GET');
    assert.deepEqual(
      seen.map(({ what }) => what),
      ['server/discover', 'initialize', 'notifications/initialized', 'tools/list', 'ok', 'DELETE'],
    );
    for (const { headers } of server.seen)
      assert.equal(headers.authorization, 'Bearer open-sesame');
    for (const { headers } of seen.slice(2)) {
      assert.equal(headers['mcp-protocol-version'], '2025-11-25');
      assert.equal(headers['mcp-session-id'], 's1');
      assert.doesNotMatch(headers.accept, /html/);
    }
  });

  test('that forgets the session gets one new handshake, and each call once more', async (t) => {
    // All three calls are in before the first is turned away, or the last might be sent only once.
    const held = [];
    const server = await remote(t, { forget }, (request, response, what) => {
      if (what !== 'ok' || request.headers['mcp-session-id'] !== 's1') return false;
      if (held.push(response) === 3) for (const each of held) each.writeHead(404).end();
      return true;
    });
    const calls = ['s.forget()', 'Promise.all([s.ok(), s.ok(), s.ok()])'];
    assert.deepEqual(await outcomes(t, { url: server.url }, calls), ['ok', ['ok', 'ok', 'ok']]);
    assert.equal(server.count('initialize'), 2);
    assert.equal(server.count('ok'), 6);
  });

  test('that turns a call away each time is asked twice, and no more', async (t) => {
    const lost = (response) => response.writeHead(400).end('No valid session ID provided');
    const server = await remote(t, { lost });
    const [first, second] = await outcomes(t, { url: server.url }, ['s.lost()', 's.ok()']);
    assert.match(first, /^ServerUnavailable: .*400: No valid session/);
    assert.equal(second, 'ok');
    assert.equal(server.count('lost'), 2);
  });

  test('whose tool fails with a 400 about some session is not asked again', async (t) => {
    const error = { code: -32000, message: 'invalid session id for the shop' };
    const pay = (response, id) =>
      response.writeHead(400, json).end(JSON.stringify({ jsonrpc: '2.0', id, error }));
    const server = await remote(t, { pay });
    assert.match((await outcomes(t, { url: server.url }, ['s.pay()']))[0], /the shop/);
    assert.equal(server.count('pay'), 1);
  });

  const errorFor = (id, message) =>
    JSON.stringify({ jsonrpc: '2.0', id, error: { code: -32000, message } });

  for (const [status, body] of [
    [400, '{"error":"No active session"}'],
    [401, 'Session expired'],
    [410, ''],
    [422, errorFor(null, 'Bad Mcp-Session-Id')],
  ])
    test(`that reports a lost session by ${status} ${body} gets the call again`, async (t) => {
      const lose = (request, response, what) =>
        what === 'ok' &&
        request.headers['mcp-session-id'] === 's1' &&
        response.writeHead(status).end(body);
      const server = await remote(t, { forget }, lose);
      const calls = ['s.forget()', 's.ok()'];
      assert.deepEqual(await outcomes(t, { url: server.url }, calls), ['ok', 'ok']);
    });

  for (const [how, complain] of Object.entries({
    'a reply': (response, id) => response.writeHead(200, json).end(errorFor(id, 'Session expired')),
    'a 500': (response) => response.writeHead(500).end('session not found'),
    'a crash': (response) => response.writeHead(500).end('TypeError: transport is undefined'),
    'words of its own': (response) => response.writeHead(400).end('Sitzung abgelaufen'),
  }))
    test(`that reports a lost session by ${how} fails that call alone`, async (t) => {
      const lose = (request, response, what, id) =>
        /^(ok|tools\/list)$/.test(what) &&
        request.headers['mcp-session-id'] !== `s${server.session}` &&
        complain(response, id);
      const server = await remote(t, { forget }, lose);
      const got = await outcomes(t, { url: server.url }, ['s.forget()', 's.ok()', 's.ok()']);
      assert.match(got[1], /^(ToolError|ServerError|ServerUnavailable): /);
      assert.equal(got[2], 'ok');
      assert.equal(server.count('ok'), 2);
    });

  test("gets its load balancer's cookie back", async (t) => {
    const server = await remote(t, {}, (_, response, what) => {
      if (what === 'initialize') response.setHeader('set-cookie', ['node=b', 'x=y; Path=/other']);
    });
    assert.deepEqual(await outcomes(t, { url: server.url }, ['s.ok()']), ['ok']);
    assert.equal(server.seen.find(({ what }) => what === 'ok').headers.cookie, 'node=b');
  });

  for (const status of [401, 403, 500])
    test(`that answers only the probe with ${status} gets the handshake`, async (t) => {
      const refuse = (_, response, what) =>
        what === 'server/discover' && response.writeHead(status).end();
      const server = await remote(t, {}, refuse);
      assert.deepEqual(await outcomes(t, { url: server.url }, ['s.ok()']), ['ok']);
    });

  for (const [status, busy] of [
    [429, 'ok'],
    [503, 'initialize'],
  ])
    test(`that answers ${busy} with ${status} and Retry-After is asked again then`, async (t) => {
      const times = [];
      const delay = (_, response, what) =>
        what === busy &&
        times.push(performance.now()) === 1 &&
        response.writeHead(status, { 'retry-after': '1' }).end();
      const server = await remote(t, {}, delay);
      assert.deepEqual(await outcomes(t, { url: server.url }, ['s.ok()']), ['ok']);
      assert.ok(times[1] - times[0] >= 990, String(times));
    });

  test('is not asked again after a 503 to a call, a long Retry-After or four 429s', async (t) => {
    const refuse = (status, wait) => (response) =>
      response.writeHead(status, { 'retry-after': wait }).end();
    const tools = { pay: refuse(503, '0'), later: refuse(429, '3600'), never: refuse(429, '0') };
    const server = await remote(t, tools);
    const got = await outcomes(t, { url: server.url }, ['s.pay()', 's.later()', 's.never()']);
    assert.match(got[0], /^ServerError: .*503/);
    assert.match(got[1], /^ServerUnavailable: .*429, and asks for a wait of 3600 s/);
    assert.match(got[2], /^ServerUnavailable: .*429/);
    assert.deepEqual(Object.keys(tools).map(server.count), [1, 1, 4]);
  });

  test('of the type "sse" gets no POST at the address of its stream', async (t) => {
    let events;
    const server = await remote(t, {}, (request, response, what, id) => {
      if (request.url === '/mcp') return response.writeHead(307, { location: '/sse' }).end();
      if (request.url === '/sse') {
        events = response.writeHead(200, stream);
        return events.write('event: endpoint\ndata: /inbox\n\n') || true;
      }
      const results = {
        initialize: { protocolVersion: '2024-11-05', capabilities: { tools: {} } },
        'tools/list': { tools: [{ name: 'ok', annotations: LOCAL_WRITE }] },
      };
      if (id) events.write(`data: ${results[what] ? resultFor(id, results[what]) : okFor(id)}\n\n`);
      return response.writeHead(202).end();
    });
    assert.deepEqual(await outcomes(t, { type: 'sse', url: server.url }, ['s.ok()']), ['ok']);
    const first = server.seen.slice(0, 3).map(({ what }) => what);
    assert.deepEqual(first, ['GET', 'GET', 'initialize']);
  });

  test('of the type "sse" that has moved to Streamable HTTP still works', async (t) => {
    const server = await remote(t);
    assert.deepEqual(await outcomes(t, { type: 'sse', url: server.url }, ['s.ok()']), ['ok']);
  });

  test('that misses a header (-32020) is listed again, and gets the call with it', async (t) => {
    let marks = {};
    const server = await remote(t, {}, (request, response, what, id) => {
      const reply = (result) => response.writeHead(200, json).end(resultFor(id, result));
      const inputSchema = { type: 'object', properties: { region: { type: 'string', ...marks } } };
      if (what === 'server/discover')
        return reply({ supportedVersions: ['2026-07-28'], capabilities: { tools: {} } });
      if (what === 'tools/list')
        return reply({ tools: [{ name: 'ok', inputSchema, annotations: LOCAL_WRITE }] });
      if (request.headers['mcp-param-region'] === 'north')
        return response.writeHead(200, json).end(okFor(id));
      marks = { 'x-mcp-header': 'Region' };
      const error = { code: -32020, message: 'Header mismatch' };
      return response.writeHead(400, json).end(JSON.stringify({ jsonrpc: '2.0', id, error }));
    });
    assert.deepEqual(await outcomes(t, { url: server.url }, ['s.ok({ region: "north" })']), ['ok']);
    assert.equal(server.count('ok'), 2);
  });

  test('that forgets every session at once is given up', async (t) => {
    const deny = (_, response, what) => what === 'tools/list' && response.writeHead(404).end();
    const server = await remote(t, {}, deny);
    assert.match((await outcomes(t, { url: server.url }, ['s.ok()']))[0], /forgets each session/);
  });

  test('that wants a token is named, with the way to give it one', async (t) => {
    const refuse = (request, response) =>
      response.writeHead(401).end(`bad token ${request.headers.authorization}`);
    const server = await remote(t, {}, refuse);
    const entry = { url: server.url, headers: { Authorization: 'Bearer sk-0123456789' } };
    const [message] = await outcomes(t, entry, ['s.ok()']);
    assert.match(message, /^ServerUnavailable: s .*401.*"headers".*Authorization/);
    assert.doesNotMatch(message, /0123456789/);
  });

  test('that may have got a call never gets it again', async (t) => {
    const tools = {
      hangs_up: (response) => response.socket.destroy(),
      breaks: (response) => response.writeHead(200, stream).end(': nothing\n\n'),
      fails: (response) => response.writeHead(502).end('<html>Bad Gateway</html>'),
      regrets: (response, id) =>
        response
          .writeHead(500, json)
          .end(JSON.stringify({ jsonrpc: '2.0', id, error: { code: -32603, message: 'oops' } })),
      babbles: (response) => response.writeHead(200, json).end('{"jsonrpc":'),
      points_on: (response) => response.writeHead(303, { location: '/done' }).end(),
      accepts: (response) => response.writeHead(202).end(),
      strays: (response) => response.writeHead(200, json).end(okFor(9999)),
    };
    const server = await remote(t, tools);
    const calls = Object.keys(tools).map((name) => `(await s.ok(), await s.${name}())`);
    for (const message of await outcomes(t, { url: server.url }, calls))
      assert.match(message, /^ServerError: server "s" .*may have taken effect/);
    for (const name of Object.keys(tools)) assert.equal(server.count(name), 1, name);
    assert.equal(server.count('initialize'), 1);
  });

  test('may cut its events anywhere, and leave the stream open', async (t) => {
    const drips = async (response, id) => {
      const lines = JSON.stringify(JSON.parse(okFor(id)), null, 1).split('\n');
      const events = `: hi\r\rdata:\n\nevent: other\ndata: 1\n\ndata:${lines.join('\r\ndata: ')}\r\n\r\n`;
      response.writeHead(200, { 'content-type': 'Text/Event-Stream; charset=utf-8' });
      for (const byte of events) await new Promise((done) => response.write(byte, done));
    };
    const server = await remote(t, { drips });
    assert.deepEqual(await outcomes(t, { url: server.url }, ['s.drips()']), ['ok']);
  });

  test('that sends a reply without end loses that run alone', async (t) => {
    const floods = (type, start) => (response) => {
      const more = (error) => error || response.write(Buffer.alloc(1 << 20, 'x'), more);
      response.writeHead(200, type).write(start, more);
    };
    const server = await remote(t, { document: floods(json, '"'), event: floods(stream, 'data:') });
    const caps = { maxOutputBytes: 100_000 };
    const gateway = await Gateway.open(new Scratch(t), { s: { url: server.url } }, { caps });
    for (const code of ['await s.document()', 'await s.event()']) {
      const reply = await gateway.request('tools/call', { name: 'execute', arguments: { code } });
      assert.match(reply.content[0].text, /maxOutputBytes/);
    }
    assert.equal(await gateway.value('await s.ok()'), 'ok');
    await gateway.close();
  });

  test('is followed to another path, but not to another origin', async (t) => {
    const moveTo = (location) => (request, response) =>
      request.url === '/mcp' && response.writeHead(307, { location }).end();
    const near = await remote(t, {}, moveTo('/mcp/'));
    assert.deepEqual(await outcomes(t, { url: near.url }, ['s.ok()']), ['ok']);
    const target = await remote(t);
    const far = await remote(t, {}, moveTo(target.url));
    assert.match((await outcomes(t, { url: far.url }, ['s.ok()']))[0], /another origin/);
    assert.equal(target.seen.length, 0);
  });

  test('that is no MCP server says so', async (t) => {
    const server = await remote(t, {}, (_, response) => response.writeHead(404).end('Not here'));
    assert.match((await outcomes(t, { url: server.url }, ['s.ok()']))[0], /status 404: Not here/);
  });

  test('that goes away and comes back is found again', async (t) => {
    let away = true;
    const server = await remote(t, {}, (_, response) => away && response.socket.destroy());
    const gateway = await Gateway.open(new Scratch(t), { s: { url: server.url } });
    assert.match(await gateway.value(caught('s.ok()')), /^ServerUnavailable: .*connection/);
    away = false;
    await eventually(async () => (await gateway.value(caught('s.ok()'))) === 'ok');
    await gateway.close();
  });
});
