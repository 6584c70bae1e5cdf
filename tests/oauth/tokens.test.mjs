// `hutch login` and the life of its tokens, against a server on the official SDK.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';

import { InvalidTokenError } from '@modelcontextprotocol/sdk/server/auth/errors.js';

import { eventually } from '../support/hutch.mjs';
import { caught, Gateway } from '../upstream/support.mjs';
import { protectedServer } from './server.mjs';
import { choose, User } from './support.mjs';

async function signedIn(t, prepare) {
  const server = await protectedServer(t);
  const user = new User(t, { url: server.url });
  prepare?.(server.authority);
  await user.signIn();
  return { server, authority: server.authority, user };
}

describe('a sign-in', { concurrency: 2 }, () => {
  test('takes a pasted address, but only its own', async (t) => {
    const user = new User(t, { url: (await protectedServer(t)).url });
    const login = await user.login();
    const address = await choose(login.link, 'Allow');
    const forged = address.replace(/state=\w+/, 'state=other');
    assert.equal((await fetch(forged)).status, 400);
    login.child.stdin.write(`${forged}\n${login.link}\n  ${address} \r\n`);
    const { status, stderr } = await login.ended;
    assert.match(stderr, /not the address.*\n.*the link itself.*\n.*signed in to s/);
    assert.equal(status, 0);
    assert.equal(await user.call('s.read()'), 'a note');
  });

  test('that the person refuses or cancels says so, and keeps nothing', async (t) => {
    const user = new User(t, { url: (await protectedServer(t)).url });
    const refused = await user.login();
    assert.match(await (await fetch(await choose(refused.link, 'Deny'))).text(), /access_denied/);
    assert.equal((await refused.ended).status, 1);
    assert.match(refused.stderr, /s: the authorization server refused: access_denied/);
    const cancelled = await user.login();
    cancelled.child.kill('SIGINT');
    assert.match((await cancelled.ended).stderr, /cancelled/);
    assert.match(await user.call('s.read()'), /needs sign-in/);
  });

  test('asks for more scope after insufficient_scope, and keeps what it had', async (t) => {
    const { user } = await signedIn(t);
    const gateway = await Gateway.open(user, user.servers);
    const message = await gateway.value(caught('s.write()'));
    assert.match(message, /^ServerUnavailable: .*more permissions.*hutch login s.*write/);
    assert.equal(await gateway.value('await s.read()'), 'a note');
    assert.equal((await user.signIn()).get('scope'), 'read write');
    assert.equal(await gateway.value('await s.write()'), 'written');
    await gateway.close();
  });

  test('is asked for in a search, and announced to the client when it is done', async (t) => {
    const user = new User(t, { url: (await protectedServer(t)).url });
    const gateway = await Gateway.open(user, user.servers);
    await gateway.request('tools/list');
    assert.match(await gateway.search('read'), /needs sign-in.*hutch login s/);
    gateway.notifications.length = 0;
    await user.signIn();
    await eventually(() => gateway.notifications.some(({ method }) => /list_changed/.test(method)));
    assert.match(await gateway.search('read'), /read\(/);
    await gateway.close();
  });

  test('ends with `hutch logout`, in a running gateway too', async (t) => {
    const { user } = await signedIn(t);
    const gateway = await Gateway.open(user, user.servers);
    assert.equal(await gateway.value('await s.read()'), 'a note');
    assert.match((await user.exec(['logout', 's'])).stderr, /signed out of s/);
    assert.match(await gateway.value(caught('s.read()')), /needs sign-in/);
    assert.match((await user.exec(['logout', 's'])).stderr, /nobody was signed in/);
    await gateway.close();
  });

  test('has both of its tokens revoked by `hutch logout`', async (t) => {
    const { authority, user } = await signedIn(t);
    assert.equal(authority.validTokens, 2);
    const { status, stderr } = await user.exec(['logout', 's']);
    assert.deepEqual([status, stderr], [0, 'hutch: signed out of s\n']);
    assert.equal(authority.validTokens, 0);
  });

  test('is forgotten even if it cannot be revoked', async (t) => {
    const { authority, user } = await signedIn(t);
    authority.beforeRevoke = (token) => {
      throw new InvalidTokenError(`${token} stays`);
    };
    const { status, stderr } = await user.exec(['logout', 's']);
    assert.equal(status, 0);
    assert.match(stderr, /may still be valid: .*refused to revoke.*\[redacted] stays/);
    assert.match(await user.call('s.read()'), /needs sign-in/);
  });
});

describe('a token', { concurrency: 2 }, () => {
  test('is refreshed once for several processes and calls', async (t) => {
    const { server, authority, user } = await signedIn(t);
    const gateways = await Promise.all([1, 2, 3].map(() => Gateway.open(user, user.servers)));
    const callAll = () =>
      Promise.all(gateways.map((each) => each.value('await Promise.all([s.read(), s.read()])')));
    await callAll();
    const before = server.refused;
    authority.beforeRefresh = () => eventually(() => server.refused >= before + gateways.length);
    authority.expireAccessTokens();
    assert.deepEqual((await callAll()).flat(), Array(6).fill('a note'));
    assert.equal(authority.refreshes, 1);
    await Promise.all(gateways.map((each) => each.close()));
  });

  test('is refreshed when its time is up, before the server has to refuse it', async (t) => {
    const { server, authority, user } = await signedIn(t, (each) => (each.lifetime = 0.05));
    const before = server.refused;
    authority.lifetime = 3600;
    await sleep(50);
    assert.equal(await user.call('s.read()'), 'a note');
    assert.deepEqual([authority.refreshes, server.refused], [1, before]);
  });

  test('outlasts an outage of the authorization server', async (t) => {
    const { authority, user } = await signedIn(t);
    authority.expireAccessTokens();
    authority.beforeRefresh = () => Promise.reject(new Error('down'));
    assert.match(await user.call('s.read()'), /could not get a token.*HTTP 500/);
    authority.beforeRefresh = () => {};
    assert.equal(await user.call('s.read()'), 'a note');
  });

  test('is saved even if hutch is told to end during the refresh', async (t) => {
    const { authority, user } = await signedIn(t);
    const gateway = await Gateway.open(user, user.servers);
    await gateway.value('await s.read()');
    authority.expireAccessTokens();
    authority.beforeRefresh = () => sleep(300);
    gateway.begin('await s.read()');
    await eventually(() => authority.refreshes);
    await gateway.close();
    assert.equal(await user.call('s.read()'), 'a note');
    assert.equal(authority.refreshes, 1);
  });

  test('that is always refused does not make two processes renew it in turns', async (t) => {
    const { authority, user } = await signedIn(t);
    authority.verifyAccessToken = () => Promise.reject(new InvalidTokenError('never'));
    const gateway = await Gateway.open(user, user.servers);
    // Its tries come after 0.1, 0.4 and 1.6 s, with two requests each, and then after 6.4 s.
    await eventually(() => authority.refreshes >= 8);
    await user.call('s.read()');
    const before = authority.refreshes;
    await sleep(1500);
    assert.ok(authority.refreshes <= before + 2, `${before}, then ${authority.refreshes}`);
    await gateway.close();
  });

  test('is still redacted after many refreshes', async (t) => {
    const { authority, user } = await signedIn(t);
    const gateway = await Gateway.open(user, user.servers);
    for (let round = 0; round < 10; round++) {
      authority.expireAccessTokens();
      assert.equal(await gateway.value('await s.echo()'), 'you are [redacted]');
    }
    await gateway.close();
  });

  test('is for its owner and its entry alone', async (t) => {
    const { server, user } = await signedIn(t);
    const folder = user.path('state/hutch/oauth');
    for (const name of ['.', ...fs.readdirSync(folder)])
      assert.equal(fs.statSync(`${folder}/${name}`).mode & 0o077, 0, name);

    for (const mcpServers of [{ s: { url: `${server.url}?other` } }, { t: { url: server.url } }]) {
      const { error } = await user.run(`${Object.keys(mcpServers)}.read()`, {
        config: { mcpServers },
      });
      assert.match(error.message, /needs sign-in/);
    }
    const config = { store: user.path('runs.db'), workspace: { root: user.path('state') } };
    const { stderr } = await user.exec([
      'run',
      '--config',
      user.write('c.json', config),
      '-e',
      '1',
    ]);
    assert.match(stderr, /contains the folder of OAuth tokens/);
  });

  test('whose file is damaged asks for a new sign-in', async (t) => {
    const { user } = await signedIn(t);
    const name = fs.readdirSync(user.path('state/hutch/oauth')).find((each) => /json$/.test(each));
    user.write(`state/hutch/oauth/${name}`, '{"accessToken": "cut sh');
    assert.match(await user.call('s.read()'), /needs sign-in/);
    await user.signIn();
    assert.equal(await user.call('s.read()'), 'a note');
  });
});
