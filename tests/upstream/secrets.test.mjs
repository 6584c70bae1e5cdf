// Servers that echo the credentials that hutch gives them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { serve } from '../modules/support.mjs';
import { Scratch } from '../support/hutch.mjs';

const MARK = '[redacted]';
const base64 = (text) => Buffer.from(text).toString('base64');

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
