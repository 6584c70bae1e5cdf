// Where credentials go, and that no program sees them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { allText, connect } from '../gateway/client.mjs';
import { eventually } from '../support/hutch.mjs';
import { asProxy, document, listen, sendJson, setUp } from './support.mjs';

const securitySchemes = {
  header: { type: 'apiKey', in: 'header', name: 'X-Key' },
  query: { type: 'apiKey', in: 'query', name: 'key' },
  cookie: { type: 'apiKey', in: 'cookie', name: 'sid' },
  basic: { type: 'http', scheme: 'Basic' },
  bearer: { type: 'http', scheme: 'bearer' },
  absent: { type: 'http', scheme: 'bearer' },
};
const credentials = {
  header: '${KEY}',
  query: 'in/query+secret',
  cookie: 'cookie-secret',
  basic: 'ann:password-secret',
  bearer: 'bearer-secret',
};
const operation = (operationId, security) => [
  `/${operationId}`,
  { get: { operationId, security } },
];

test('each operation gets the credentials of its security requirement, and no echo shows them', async (t) => {
  const paths = Object.fromEntries([
    operation('inherits'),
    operation('open', []),
    operation('both', [{ query: [], cookie: [] }]),
    operation('either', [{}, { absent: [] }, { basic: [] }, { bearer: [] }]),
    operation('fails', [{ bearer: [] }]),
  ]);
  const spec = document(paths, { security: [{ header: [] }], components: { securitySchemes } });
  const sent = ({ url, headers }) => [url, headers['x-key'], headers.cookie, headers.authorization];
  const handle = (request, response) =>
    sendJson(
      response,
      [sent(request), request.headers['x-token']],
      request.url === '/fails' ? 401 : 200,
    );
  const entry = { credentials, headers: { 'X-Token': 'token-secret' } };
  const { value, server } = await setUp(t, spec, { handle, entry });
  const echoes = await value(
    `const all = []; for (const call of Object.values(shop)) all.push(await fails(call())); return all`,
    { env: { KEY: 'header-secret' } },
  );
  const login = btoa(credentials.basic);
  assert.deepEqual(
    server.requests.map((request) => sent(request).filter(Boolean)),
    [
      ['/inherits', 'header-secret'],
      ['/open'],
      ['/both?key=in%2Fquery%2Bsecret', 'sid=cookie-secret'],
      ['/either', `Basic ${login}`],
      ['/fails', 'Bearer bearer-secret'],
    ],
  );
  assert.equal(echoes.at(-1).status, 401);
  assert.doesNotMatch(JSON.stringify(echoes), new RegExp(`secret|${login.slice(0, 16)}`));
});

test("a document from a URL cannot choose where the user's headers go", async (t) => {
  const api = await listen(t);
  const paths = Object.fromEntries([operation('get')]);
  const urls = { '/own': '/v1', '/other': api.url, 'http://spec.example/': api.url };
  const handle = ({ url }, response) =>
    sendJson(response, document(paths, { servers: [{ url: urls[url] }] }));
  const { value, server } = await setUp(t, {}, { handle });
  const headers = { 'X-Key': 'k' };
  const call = (path, more) =>
    value('return fails(shop.get())', {
      config: { apis: { shop: { spec: server.url + path, ...more } } },
    });
  const seen = ({ requests }) => requests.splice(0).map((r) => `${r.url} ${'x-key' in r.headers}`);

  await call('/own', { headers });
  assert.deepEqual(seen(server), ['/own false', '/v1/get true']);
  await call('/other', { headers, baseUrl: server.url });
  assert.deepEqual(seen(server), ['/other true', '/get true']);
  assert.match((await call('/other', { headers })).message, /another origin.*"baseUrl"/);
  const config = { apis: { shop: { spec: 'http://spec.example/' } } };
  const error = await value('return fails(shop.get())', { config, env: asProxy(server) });
  assert.match(error.message, /private address/);
  assert.deepEqual(seen(api), []);
  await call('/other');
  await call('/other', { headers, baseUrl: api.url });
  assert.deepEqual(seen(api), ['/get false', '/get true']);
  assert.ok(!seen(server).includes('/other true'));
});

/** An API with its own authorization server. It takes only the newest token. */
async function setUpOAuth(t, oauth) {
  const state = { token: undefined, grants: [] };
  const handle = (request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://localhost');
    if (pathname === '/authorize') {
      const location = `${searchParams.get('redirect_uri')}?code=c&state=${searchParams.get('state')}`;
      return response.writeHead(302, { location }).end();
    }
    if (pathname === '/token') {
      state.grants.push(new URLSearchParams(`${request.body}`).get('grant_type'));
      state.token = `access-token-${state.grants.length}`;
      return sendJson(response, { access_token: state.token, token_type: 'Bearer' });
    }
    if (pathname !== '/me') return sendJson(response, {}, 404);
    const { authorization } = request.headers;
    sendJson(response, authorization ?? '', authorization === `Bearer ${state.token}` ? 200 : 401);
  };
  const flows = {
    clientCredentials: { tokenUrl: '/token' },
    authorizationCode: { authorizationUrl: '/authorize', tokenUrl: '/token' },
  };
  const components = { securitySchemes: { oauth: { type: 'oauth2', flows } } };
  const spec = document(Object.fromEntries([operation('me')]), { components });
  return { state, ...(await setUp(t, spec, { handle, entry: { oauth } })) };
}

test("client credentials get a token from the document's endpoint, and renew it", async (t) => {
  const oauth = { grant: 'client_credentials', clientId: 'id', clientSecret: 'client-secret' };
  const { state, value } = await setUpOAuth(t, oauth);
  assert.equal(await value('return shop.me()'), 'Bearer [redacted]');
  state.token = 'revoked';
  assert.equal(await value('return shop.me()'), 'Bearer [redacted]');
  assert.deepEqual(state.grants, ['client_credentials', 'client_credentials']);
});

test('hutch login and logout work for an API', async (t) => {
  const { scratch, value, command } = await setUpOAuth(t, { clientId: 'id' });
  assert.match((await value('return fails(shop.me())')).message, /hutch login/);
  const login = scratch.start(['login', 'shop', '--no-browser', '--config', 'hutch.json']);
  let link = '';
  login.stdout.on('data', (text) => (link += text));
  await eventually(() => link.endsWith('\n'));
  await fetch(link);
  await eventually(() => login.exitCode !== null);
  assert.equal(await value('return shop.me()'), 'Bearer [redacted]');
  assert.equal((await command('logout', 'shop')).status, 0);
  assert.match((await value('return fails(shop.me())')).message, /hutch login/);
});

test('a program cannot rewrite a document, also after a change of the config', async (t) => {
  const { scratch, config, command } = await setUp(t, {});
  config.apis.shop.spec = scratch.write('work/shop.json', document({ '/': { get: {} } }));
  config.workspace = { root: 'work', access: 'read-only' };
  assert.match((await command('types')).stdout, /\bget\(/);
  config.workspace = { root: 'work' };
  assert.match((await command('types')).stderr, /contains the document of an API/);

  const gateway = await connect(t, scratch, { config: { workspace: config.workspace } });
  scratch.write('hutch.json', config);
  const reply = allText(await gateway.execute('return typeof shop'));
  assert.match(reply, /contains the document of an API/);
  assert.match(reply, /undefined/);
});
