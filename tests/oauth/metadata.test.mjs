// Servers whose metadata is wrong or hostile, clients without a person, and faults in the config.
import assert from 'node:assert/strict';
import { generateKeyPairSync, verify } from 'node:crypto';
import { describe, test } from 'node:test';

import { LOCAL_WRITE } from '../support/annotations.mjs';
import { bodyOf, listen } from '../upstream/support.mjs';
import { User } from './support.mjs';

const send = (response, status, value) =>
  response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(value));

/** An authorization server whose tokens spell their scope. `changes` go into its metadata. */
async function authority(t, changes) {
  const seen = [];
  const url = await listen(t, async (request, response) => {
    const form = new URLSearchParams(await bodyOf(request));
    seen.push({ form, headers: request.headers });
    if (request.url === '/token')
      return send(response, 200, { access_token: `token:${form.get('scope')}`, expires_in: '60' });
    send(response, 200, {
      issuer,
      authorization_endpoint: `${issuer}/authorize`,
      token_endpoint: `${issuer}/token`,
      code_challenge_methods_supported: ['S256'],
      ...changes,
    });
  });
  const issuer = new URL(url).origin;
  return { issuer, seen };
}

/** A modern MCP server that wants the scope "list" for its list and "call" for a call. */
async function resource(t, issuer) {
  const server = { issuer };
  server.url = await listen(t, async (request, response) => {
    const own = `http://${request.headers.host}/mcp`;
    if (request.method === 'GET')
      return send(response, 200, { resource: own, authorization_servers: [server.issuer] });
    const { id, method } = JSON.parse(await bodyOf(request));
    const scope = method === 'tools/call' ? 'call' : 'list';
    const token = server.refusesAll ? undefined : request.headers.authorization;
    if (!token?.includes(scope)) {
      const challenge = `Bearer scope=${scope}${token ? ', error="insufficient_scope"' : ''}`;
      const headers = { 'www-authenticate': ['Basic realm="x, scope=wrong"', challenge] };
      return response.writeHead(token ? 403 : 401, headers).end();
    }
    const result = {
      supportedVersions: ['2026-07-28'],
      tools: [{ name: 'ok', annotations: LOCAL_WRITE }],
      content: [{ type: 'text', text: 'ok' }],
    };
    send(response, 200, { jsonrpc: '2.0', id, result });
  });
  return server;
}

const machine = { grant: 'client_credentials', clientId: 'robot', clientSecret: 'p@ss:w0rd' };

describe('a client without a person', { concurrency: 2 }, () => {
  test('gets its tokens by itself, with more scope as it needs it', async (t) => {
    const { issuer, seen } = await authority(t);
    const oauth = { ...machine, clientSecret: '${SECRET}' };
    const user = new User(t, { url: (await resource(t, issuer)).url, oauth });
    user.env.SECRET = machine.clientSecret;
    assert.deepEqual([await user.call('s.ok()'), await user.call('s.ok()')], ['ok', 'ok']);
    const grants = seen.filter(({ form }) => form.size);
    const scopes = grants.map(({ form }) => form.get('scope'));
    assert.deepEqual(scopes, ['list', 'list call']);
    assert.equal(grants[0].headers.authorization, `Basic ${btoa('robot:p%40ss%3Aw0rd')}`);
    assert.match((await (await user.login()).ended).stderr, /without a person/);
  });

  test('signs with an RSA key, at a token endpoint from the config, with no home', async (t) => {
    const { issuer, seen } = await authority(t);
    const keys = generateKeyPairSync('rsa', { modulusLength: 2048 });
    const privateKey = keys.privateKey.export({ type: 'pkcs8', format: 'pem' });
    const known = { tokenUrl: `${issuer}/token`, scopes: ['list', 'call'] };
    const oauth = { grant: 'client_credentials', clientId: 'robot', privateKey, ...known };
    const user = new User(t, { url: (await resource(t)).url, oauth }, { store: 'runs.db' });
    user.env.HOME = user.env.XDG_STATE_HOME = '';
    assert.equal(await user.call('s.ok()'), 'ok');
    assert.equal(seen.length, 1);
    const [, signed, signature] = /(.*)\.(.*)/.exec(seen[0].form.get('client_assertion'));
    assert.ok(
      verify('sha256', Buffer.from(signed), keys.publicKey, Buffer.from(signature, 'base64url')),
    );
  });

  test('does not give its secret to another authorization server', async (t) => {
    const [first, second] = [await authority(t), await authority(t)];
    const server = await resource(t, first.issuer);
    const user = new User(t, { url: server.url, oauth: machine });
    assert.equal(await user.call('s.ok()'), 'ok');
    Object.assign(server, { issuer: second.issuer, refusesAll: true });
    assert.match(await user.call('s.ok()'), /"clientId" belongs to .* but the server now names/);
    assert.ok(second.seen.every(({ headers }) => !headers.authorization));
  });

  test('follows a public server to a private address only if the config names it', async (t) => {
    // Behind a proxy a server counts as public. This one is its own proxy, so no name is looked up.
    const { issuer, seen } = await authority(t);
    const http_proxy = new URL((await resource(t, issuer)).url).origin;
    const callWith = (oauth) => {
      const user = new User(t, { url: 'http://public.invalid/mcp', oauth });
      Object.assign(user.env, { http_proxy, no_proxy: '', NO_PROXY: '' });
      return user.call('s.ok()');
    };
    assert.match(await callWith(machine), /does not follow .* to http:\/\/127.*private address/);
    assert.equal(seen.length, 0);
    assert.equal(await callWith({ ...machine, issuer }), 'ok');
  });
});

describe('`hutch login` names the fault', { concurrency: 2 }, () => {
  const failure = async (user) => {
    const { link, ended } = await user.login();
    assert.equal(link, undefined);
    const { status, stderr } = await ended;
    assert.notEqual(status, 0);
    return stderr;
  };

  for (const [changes, message] of [
    [{}, /does not let clients register.*"clientId"/],
    [{ code_challenge_methods_supported: ['plain'] }, /PKCE/],
    [{ authorization_endpoint: 'javascript:alert(1)' }, /must be public and use HTTPS/],
    [{ token_endpoint: 7 }, /has no token endpoint/],
    [{ issuer: '\u001b[2J' }, /another issuer, \\u001b/i],
  ])
    test(`in metadata with ${JSON.stringify(changes)}`, async (t) => {
      const { url } = await resource(t, (await authority(t, changes)).issuer);
      assert.match(await failure(new User(t, { url })), message);
    });

  test('of a server that wants an API token', async (t) => {
    const url = await listen(t, (_, response) => response.writeHead(401).end());
    assert.match(await failure(new User(t, { url })), /no OAuth metadata.*"headers"/);
  });

  for (const [entry, message] of [
    [{ oauth: false }, /does not use OAuth/],
    [{ headers: { authorization: 'Bearer abc' } }, /does not use OAuth/],
    [{ oauth: 'yes' }, /"oauth" must be an object/],
    [{ oauth: { grant: 'client_credentials', clientId: 'a' } }, /needs a "clientSecret"/],
    [{ oauth: { clientId: 'a', privateKey: 'none' } }, /"privateKey" must be/],
    [{ auth: { CLIENT_ID: '${NOT_SET_ANYWHERE}' } }, /NOT_SET_ANYWHERE/],
  ])
    test(`in an entry with ${JSON.stringify(entry)}`, async (t) => {
      const url = await listen(t, () => assert.fail('it was asked'));
      assert.match(await failure(new User(t, { url, ...entry })), message);
    });
});
