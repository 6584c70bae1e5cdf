// The whole way, as a user goes it: a gateway that needs sign-in, `hutch login`, and Chromium.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { launchBrowser } from '../support/browser.mjs';
import { eventually } from '../support/hutch.mjs';
import { caught, Gateway } from '../upstream/support.mjs';
import { protectedServer } from './server.mjs';
import { User } from './support.mjs';

test('a sign-in through Chromium outlives its token, which shows nowhere', async (t) => {
  const { url, authority } = await protectedServer(t);
  const approval = { require: ['s.read'] };
  const user = new User(t, { url }, { approval });
  const gateway = await Gateway.open(user, user.servers, { approval });
  const shown = [await gateway.value(caught('s.echo()'))];
  assert.match(shown[0], /^ServerUnavailable: .*needs sign-in.*`hutch login s --config \S+json`/);

  const opened = user.path('opened');
  const opener = user.write(
    'opener',
    `printf %s "$1" >${opened}.new && mv ${opened}.new ${opened}`,
  );
  const { ended } = await user.login({ flags: [], env: { BROWSER: `sh ${opener}` } });
  await eventually(() => fs.existsSync(opened));
  const page = await (await launchBrowser(t)).newPage();
  await page.goto(fs.readFileSync(opened, 'utf8'));
  assert.equal(await page.textContent('h1'), 'hutch wants: read');
  await page.click('text=Allow');
  await page.getByText('hutch is signed in').waitFor();
  const { status, stderr } = await ended;
  assert.equal(status, 0, stderr);

  assert.equal(await gateway.value('await s.echo()'), 'you are [redacted]');
  authority.expireAccessTokens();
  assert.equal(await gateway.value('await s.echo()'), 'you are [redacted]');
  assert.equal(authority.refreshes, 1);
  assert.equal(await gateway.value(caught('s.fail()')), 'ToolError: not for [redacted]');

  // A run that waits for approval is stored with its journal, and resumed under another token.
  const code = `console.log(await s.echo(), ${caught('s.fail()')}); return s.read()`;
  const pending = await user.run(code, { flags: ['--approve', 'later'] });
  assert.equal(pending.status, 'pending');
  authority.expireAccessTokens();
  const resumed = await user.exec(['approve', '--yes', pending.pending[0].callId]);
  assert.match(resumed.stdout, /a note/, resumed.stderr);

  // The authorization server's complaint quotes the refresh token.
  authority.revokeAll();
  shown.push(await gateway.value(caught('s.echo()')));
  assert.match(shown.at(-1), /needs sign-in/);
  await gateway.close();
  assert.match(gateway.stderr, /invalid_grant: \[redacted\] is no good/);

  const files = fs
    .readdirSync(user.dir, { recursive: true })
    .filter((name) => fs.statSync(user.path(name)).isFile() && !name.includes('/oauth/'));
  const kept = files.map((name) => fs.readFileSync(user.path(name), 'latin1')).join();
  assert.match(kept, /you are \[redacted\]/);
  const everything = JSON.stringify([shown, stderr, gateway.stderr, pending, resumed, kept]);
  assert.equal(authority.secrets.length, 7);
  for (const secret of authority.secrets) assert.ok(!everything.includes(secret), secret);
});
