// Servers that echo the credentials that hutch gives them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { serve } from '../modules/support.mjs';
import { openSandbox } from '../sdk/support.mjs';
import { Scratch } from '../support/hutch.mjs';
import { mockServer } from '../support/servers.mjs';

const SECRET = 'sk/Zq81+"x"&é Wm4Tt7Lp0?>>';
const MARK = '[redacted]';
const readOnly = { annotations: { readOnlyHint: true } };
const base64 = (text, encoding = 'base64') => Buffer.from(text).toString(encoding);
const escapeAll = (text, escape) => text.replace(/[^\w ]/g, (c) => escape(c.charCodeAt(0)));

/** Each of these is the secret and nothing more. */
const SPELLINGS = [
  SECRET,
  JSON.stringify(SECRET).slice(1, -1).replace('/', '\\/'),
  JSON.stringify(JSON.stringify(SECRET)).slice(3, -3),
  escapeAll(SECRET, (code) => `\\u${code.toString(16).padStart(4, '0')}`),
  encodeURIComponent(SECRET),
  encodeURIComponent(encodeURIComponent(SECRET)),
  encodeURI(SECRET).replace(/%../g, (escape) => escape.toLowerCase()),
  String(new URLSearchParams({ k: SECRET })).slice(2),
  SECRET.replace('&', '&amp;').replaceAll('"', '&quot;').replaceAll('>', '&gt;'),
  escapeAll(SECRET, (code) => `&#${code};`),
  Buffer.from(SECRET).toString('hex'),
];

function withEnv(scratch, env, tools) {
  return { config: { mcpServers: { s: { ...mockServer(scratch, { tools }).entry, env } } } };
}

test("a server's secret is redacted from its results, in the usual encodings", async (t) => {
  const scratch = new Scratch(t);
  const encoded = ['', 'a', 'ab'].flatMap((before) =>
    ['base64', 'base64url'].map((encoding) => base64(`${before}${SECRET}!`, encoding)),
  );
  const data = { spellings: SPELLINGS, encoded, [SECRET]: 1 };
  const tools = {
    text: { ...readOnly, reply: data },
    structured: { ...readOnly, raw: JSON.stringify({ content: [], structuredContent: data }) },
  };
  const options = withEnv(scratch, { API_TOKEN: SECRET }, tools);
  for (const value of await scratch.value('[await s.text(), await s.structured()]', options)) {
    assert.deepEqual(value.spellings, Array(SPELLINGS.length).fill(MARK));
    for (const text of value.encoded) assert.match(text, /^.{0,3}\[redacted\].{0,6}$/);
    assert.equal(value[MARK], 1);
  }
});

test('it is redacted from errors, their data and descriptions', async (t) => {
  const scratch = new Scratch(t);
  const error = { code: 1, message: `bad ${SPELLINGS[4]}`, data: { token: SECRET, retry: 5 } };
  const tools = { fail: { ...readOnly, error, description: `Uses ${SECRET}.` } };
  const options = withEnv(scratch, { API_TOKEN: SECRET }, tools);
  assert.deepEqual(await scratch.value('s.fail().catch((e) => [e.message, e.data])', options), [
    `bad ${MARK}`,
    { token: MARK, retry: 5 },
  ]);
  const { stdout } = await scratch.exec(['types', '--config', 'hutch.json']);
  assert.match(stdout, /Uses \[redacted\]\./);
});

test('credentials are redacted from a result, and settings are not', async (t) => {
  const scratch = new Scratch(t);
  const settings = {
    AWS_REGION: 'eu-central-1',
    GIT_AUTHOR_NAME: 'Ada Lovelace',
    AUTH_MODE: 'interactive',
    JIRA_PROJECT_KEY: 'PLATFORM',
    MAX_TOKENS: '100000',
    PGPASSWORD: 'postgres',
    DATABASE_ID: '0123456789abcdef0123456789abcdef',
    MODEL: 'large-3-5-20241022',
  };
  const env = {
    ...settings,
    DB_PASSWORD: 'hunter2',
    PIN_SECRET: '73519264',
    GH: 'ghp_a1B2c3D4e5F6g7H8i9J0',
    DATABASE_URL: 'postgres://app:p%40ssw0rd@db.internal/inventory?application_name=reporting',
    HEADERS: '{"Authorization": "Bearer open-sesame"}',
  };
  const secrets = ['hunter2', 73519264, env.GH, 'p@ssw0rd', 'open-sesame'];
  const structuredContent = { settings, secrets, url: env.DATABASE_URL };
  const tools = { get: { ...readOnly, raw: JSON.stringify({ content: [], structuredContent }) } };
  assert.deepEqual(await scratch.value('s.get()', withEnv(scratch, env, tools)), {
    settings,
    secrets: secrets.map(() => MARK),
    url: env.DATABASE_URL.replace('p%40ssw0rd', MARK),
  });
});

test('fetch redacts the headers that it added from all of a response', async (t) => {
  const token = 'tok-9f8e7d6c5b4a';
  const echo = await serve(t, ({ url, headers }, response) => {
    if (url === '/move') return response.writeHead(302, { location: `/?t=${token}` }).end();
    const basic = Buffer.from(headers['x-login'].slice(6), 'base64');
    response.writeHead(200, token, { 'x-echo': headers.authorization });
    // One byte to a chunk. The body ends as if a secret were to follow.
    const body = `${headers.authorization} ${token} ${basic} ${headers['x-api-version']} tok-`;
    for (const byte of body) response.write(byte);
    response.end();
  });
  const headers = {
    Authorization: `Bearer ${token}`,
    'X-Login': `Basic ${base64('ada:opensesame')}`,
    'X-Api-Version': '2022-11-28',
  };
  const seen = await new Scratch(t).value(
    `const r = await fetch('${echo.url}/move');
    return [r.url, r.statusText, r.headers.get('x-echo'), await r.text()]`,
    { config: { network: { allow: [{ host: echo.host, headers }] } } },
  );
  assert.deepEqual(seen, [
    `${echo.url}/?t=${MARK}`,
    MARK,
    MARK,
    `${MARK} ${MARK} ada:${MARK} 2022-11-28 tok-`,
  ]);
});

test("a dynamic worker's fetch is redacted too, and has no stale length", async (t) => {
  const echo = await serve(t, ({ headers }, response) => response.end(`key=${headers['x-key']}`));
  const allow = [{ host: echo.host, headers: { 'X-Key': 'a-key-that-is-long' } }];
  const sandbox = await openSandbox(t, { network: { allow } });
  const main = `export default { async fetch() {
    const response = await fetch('${echo.url}');
    return Response.json([await response.text(), response.headers.get('content-length')]);
  } }`;
  const worker = sandbox.loader.load({
    compatibilityDate: '2026-06-01',
    mainModule: 'main.js',
    modules: { 'main.js': main },
  });
  const response = await worker.getEntrypoint().fetch('http://worker/');
  assert.deepEqual(await response.json(), [`key=${MARK}`, null]);
});
