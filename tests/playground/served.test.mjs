// The playground and the Runs page as `hutch serve` has them.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { connect, runIdIn } from '../gateway/client.mjs';
import { Scratch, eventually } from '../support/hutch.mjs';
import { serve } from '../support/serve.mjs';
import { referenceServer } from '../support/servers.mjs';
import examples from './examples.mjs';
import { Page, testInBrowsers } from './page.mjs';

async function withoutTokens(t, browser) {
  const scratch = new Scratch(t);
  const config = { mcpServers: { files: referenceServer('filesystem', scratch.dir) } };
  const server = await serve(t, config, { scratch });
  const { url, approverToken } = server;
  const page = await Page.open(t, browser, url);
  const { tab } = page;
  await page.relaxCaps();
  const write = (name, content) =>
    `files.write_file(${JSON.stringify({ path: scratch.path(name), content })})`;

  await t.test('the policy is strict, and the browser sandbox still works', async () => {
    const policy = (await fetch(url)).headers.get('content-security-policy');
    const own = await tab.locator('meta[http-equiv]').getAttribute('content');
    assert.equal(policy, `${own}; frame-ancestors 'none'`);
    assert.doesNotMatch(policy, /unsafe/);
    await examples['Escape attempt'](page);
  });

  await t.test("a decision needs the approver's link, whose token stays out of URLs", async () => {
    await page.runIn('hutch server');
    await page.pick('Approval', 'pending');
    await page.button('Approve all 2').click();
    await page.output.getByRole('alert').getByText('token').waitFor();

    await tab.goto(`${url}/#token=${approverToken}`);
    await tab.waitForURL(`${url}/#runs`);
    await tab.getByText('This tab can now approve calls').waitFor();
    await page.checkContrast();
    await tab.evaluate('history.back()');
    // The Runs page has such a button too, and may be shown for a moment longer.
    await page.button('Approve all 2', page.output).click();
    await page.expect('ok');
    assert.deepEqual(
      page.requests.filter((seen) => seen.includes(approverToken)),
      [],
    );
  });

  for (const [title, check] of Object.entries(examples)) await t.test(title, () => check(page));

  await t.test(
    'the page says when a program needs the server, and remembers the choice',
    async () => {
      await page.runIn('This browser');
      await page.run('return sdk.files.list_allowed_directories()', 'error');
      await page.output.getByText('uses files, which only the hutch server has').waitFor();
      await page.button('Run on the server').click();
      await page.expect('ok');
      await tab.reload();
      await page.relaxCaps();
      assert.ok(await tab.getByRole('radio', { name: 'hutch server' }).isChecked());
    },
  );

  await t.test("the server's MCP tools are there too", async () => {
    const api = await page.showEditor('API');
    await eventually(async () => /files: \{/.test(await api.innerText()));
    await page.run(
      `return [(await orders.get({ id: 1041 })).total, await files.list_allowed_directories()]`,
    );
    assert.ok((await page.value()).includes(scratch.dir));
  });

  await t.test(
    'the Runs page decides on calls singly or together, and the run finishes',
    async () => {
      const writes = ['a', 'b', 'c'].map((name) => write(name, `<b id=planted>${name}\u202e`));
      const code = `return (await Promise.allSettled([${writes}])).map(({ status }) => status)`;
      const { runId } = await server.run(code);
      await page.goTo('Runs');
      const card = page.card(runId);
      assert.equal(
        await card.getByRole('region', { name: 'Code' }).locator('pre').textContent(),
        code.replaceAll('\u202e', '\\u202e'),
      );
      assert.match(
        await card.getByRole('listitem').first().innerText(),
        /"content": "<b id=planted>a\\u202e"/,
      );
      assert.equal(await tab.locator('#planted').count(), 0);

      await page.button('Reject call 2', card).click();
      await page.button('Approve all 2', card).click();
      await card.waitFor({ state: 'detached' });
      const row = tab
        .getByRole('region', { name: 'Recent' })
        .getByRole('group')
        .filter({ hasText: runId });
      await row.getByText('ok', { exact: true }).click();
      await row.getByText("[ 'fulfilled', 'rejected', 'fulfilled' ]").waitFor();
      await page.checkContrast();
      assert.equal(fs.readFileSync(scratch.path('c'), 'utf8'), '<b id=planted>c\u202e');
      assert.ok(!fs.existsSync(scratch.path('b')));
    },
  );

  await t.test('it names the target, and takes a scope, a reason and a stop', async () => {
    const loop = `for (const n of [1, 2, 3]) await ${write('loop', 'x')}; return 'written'`;
    const endOf = (runId) =>
      eventually(async () => {
        const { body } = await server.get(`/v1/runs/${runId}`);
        return !['pending', 'running'].includes(body.status) && body;
      });
    const scoped = await server.run(loop);
    let card = page.card(scoped.runId);
    await card.getByText(/^on .*server-filesystem/).waitFor();
    await card.getByLabel('An approval covers').selectOption('This function, for this run');
    await page.button('Approve call 1', card).click();
    assert.equal((await endOf(scoped.runId)).value, 'written');

    const stopped = await server.run(loop);
    card = page.card(stopped.runId);
    await card.getByLabel('Reason for a rejection').fill('wrong folder');
    await card.getByLabel('A rejection stops the run').check();
    await page.button('Reject call 1', card).click();
    assert.match((await endOf(stopped.runId)).error.message, /stopped the run: wrong folder$/);
    await card.waitFor({ state: 'detached' });
  });

  await t.test("a decision there also reaches the gateway's runs", async (t) => {
    const client = await connect(t, scratch, { config });
    const runId = runIdIn(await client.execute(`await ${write('d', 'from the gateway')}`));
    await page.button('Approve call 1', page.card(runId)).click();
    await page.card(runId).waitFor({ state: 'detached' });
    await client.resume(runId);
    assert.equal(fs.readFileSync(scratch.path('d'), 'utf8'), 'from the gateway');
  });

  await t.test("and the playground's own, which then goes on", async () => {
    await page.goTo('Playground');
    await page.pick('Approval', 'pending');
    await page.goTo('Runs');
    await page.button('Approve all 2', tab.getByRole('article')).click();
    await page.goTo('Playground');
    await page.pane('Result').getByText('1043: refunded $310').waitFor();
  });

  await t.test('Stop cancels a waiting run on the server', async () => {
    await page.pick('Approval', 'pending');
    await page.button('Stop').click();
    await page.output.getByRole('heading', { name: 'Stopped' }).waitFor();
    assert.deepEqual(await server.list('?status=pending'), []);
  });

  await t.test('the charts follow the server, and the page fits a phone', async () => {
    await page.goTo('Runs');
    await server.run('await new Promise((wake) => setTimeout(wake, 1000))');
    await tab.getByText(/^[\d.]+ s p99$/).waitFor();
    await tab
      .getByRole('figure', { name: 'Workers' })
      .getByText(/^[1-9]\d* warm$/)
      .waitFor();
    await page.checkFitsPhone();
    assert.deepEqual(
      page.requests.filter((seen) => !/^blob:/.test(seen) && !seen.startsWith(url)),
      [],
    );
  });
}

async function withTokens(t, browser) {
  const [agent, approver, other] = ['agent', 'approver', 'other'].map((name) =>
    name.padEnd(32, '-'),
  );
  const tokens = [
    { token: agent, tenant: 'a' },
    { token: approver, tenant: 'a', approve: true },
    { token: other, tenant: 'b', approve: true },
  ];
  const server = (await serve(t, { tokens })).as(agent);
  const functions = [{ name: 'pay', approval: true }];
  const { runId } = await server.run('await pay()', { functions });
  const page = await Page.open(t, browser, `${server.url}/#runs`);
  const card = page.card(runId);
  await page.tab.getByText('needs a valid token').waitFor();

  await page.useToken(agent);
  await page.button('Reject call 1', card).click();
  await page.tab.getByRole('alert').getByText('may not approve').waitFor();

  await page.useToken(other);
  await page.tab.getByText('No runs yet').waitFor();
  assert.equal(await card.count(), 0);

  await page.useToken(approver);
  await page.button('Reject call 1', card).click();
  await card.waitFor({ state: 'detached' });
  await eventually(
    async () => (await server.get(`/v1/runs/${runId}`)).body.error?.name === 'ApprovalRejected',
  );
}

testInBrowsers('the served pages', async (t, browser) => {
  await t.test('on a server without tokens', (t) => withoutTokens(t, browser));
  await t.test("a token shows its tenant's runs, and decides only if it may", (t) =>
    withTokens(t, browser),
  );
});
