// The Gateway page, over a real MCP server and a real OAuth server.
import assert from 'node:assert/strict';
import { protectedServer } from '../oauth/server.mjs';
import { Scratch, eventually } from '../support/hutch.mjs';
import { callIds, serve } from '../support/serve.mjs';
import { mockServer, referenceServer } from '../support/servers.mjs';
import { Page, testInBrowsers } from './page.mjs';

const MARKUP = '<img src=x id=planted>';

testInBrowsers('the Gateway page signs in, searches, revokes and ends', async (t, browser) => {
  const scratch = new Scratch(t);
  const tools = { shout: { description: MARKUP } };
  const mcpServers = {
    files: referenceServer('filesystem', scratch.dir),
    notes: { url: (await protectedServer(t)).url },
    loud: mockServer(scratch, { tools }).entry,
  };
  const server = await serve(t, { mcpServers }, { scratch });
  const input = JSON.stringify({ path: scratch.path('note'), content: '' });
  const waiting = await server.run(`await files.write_file(${input})`);
  await server
    .as(server.approverToken)
    .resume(waiting.runId, { approve: callIds(waiting), scope: 'always' });
  await server.run('const kept = 1', { session: 'chat:1' });

  const page = await Page.open(t, browser, `${server.url}/#gateway`);
  const notes = page.section('Servers').getByRole('listitem').filter({ hasText: 'notes' });
  await notes.getByText('It needs sign-in.', { exact: true }).waitFor();
  await page.button('Sign in to notes').click();
  await notes.getByRole('alert').getByText('approver’s token').waitFor();
  await page.useToken(server.approverToken);
  await notes.getByRole('alert').waitFor({ state: 'hidden' });

  await page.button('Sign in to notes').click();
  await notes.getByRole('link').waitFor();
  await page.checkContrast();
  const [consent] = await Promise.all([
    page.tab.context().waitForEvent('page'),
    notes.getByRole('link').click(),
  ]);
  await consent.getByText('Allow').click();
  await consent.getByText('hutch is signed in').waitFor();
  await consent.close();
  await page.tab.bringToFront();
  await notes.getByText('up', { exact: true }).waitFor();
  assert.match(await notes.innerText(), /signed in/);
  assert.equal(await notes.getByRole('link').count(), 0);

  const first = page.section('Tools').getByRole('listitem').first();
  for (const [query, line] of [
    ['write a file', /^files\.write_file[^]*has a grant$/],
    ['move or rename', /^files\.move_file[^]*needs approval$/],
    ['directory tree', /^files\.directory_tree[^]*runs freely$/],
    ['shout', new RegExp(MARKUP)],
  ]) {
    await page.replaceText(page.tab.getByRole('searchbox'), query);
    await eventually(async () => line.test(await first.innerText()), query);
  }
  assert.equal(await page.tab.locator('#planted').count(), 0);

  await page.checkFitsPhone();
  await page.button('Revoke files.write_file').click();
  await page.tab.getByText('No function is approved for always').waitFor();
  await page.button('End session chat:1').click();
  await page.tab.getByText('No sessions').waitFor();
  assert.deepEqual((await server.get('/v1/grants')).body.grants, []);
  assert.deepEqual((await server.get('/v1/sessions')).body.sessions, []);
});
