// Approvals and retries through the official client, with servers from npm as they are published.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';

import { allText, connect, runIdIn } from '../gateway/client.mjs';
import { findChromium, listen } from '../support/browser.mjs';
import { Scratch } from '../support/hutch.mjs';
import { Postgres } from '../support/postgres.mjs';
import { nodeServer, referenceServer } from '../support/servers.mjs';

test('an unannotated PostgreSQL server drops no table without a form', async (t) => {
  const postgres = await Postgres.create();
  const scratch = new Scratch(t);
  t.after(() => postgres.remove());
  const url = await postgres.newDatabase();
  await postgres.sql(url, 'CREATE TABLE orders (id integer)');
  const hasTable = async () => (await postgres.sql(url, "SELECT to_regclass('orders')")) !== '';
  // This server needs a host in its URL, but the `host` parameter still picks the socket.
  const db = nodeServer(
    'node_modules/enhanced-postgres-mcp-server/dist/index.js',
    url.replace('@/', '@localhost/'),
  );
  const config = { mcpServers: { db } };
  const drop = 'await db.execute({ sql: "DROP TABLE orders" }); return "dropped"';

  const withoutForms = await connect(t, scratch, { config });
  assert.match(allText(await withoutForms.execute(drop)), /hutch approve/);
  assert.ok(await hasTable());

  const answers = [{ action: 'decline' }, { action: 'accept', content: {} }];
  const forms = [];
  const onElicit = (form) => answers[forms.push(form) - 1];
  const gateway = await connect(t, scratch, { config, onElicit });
  assert.match(allText(await gateway.execute(drop)), /ApprovalRejected/);
  assert.match(JSON.stringify(forms[0]), /db\.execute.*DROP TABLE orders/);
  assert.ok(await hasTable());

  assert.equal(allText(await gateway.execute(drop)), 'dropped');
  assert.deepEqual([forms.length, await hasTable()], [2, false]);
});

test('50 edits in a loop through the filesystem server take one decision', async (t) => {
  const scratch = new Scratch(t);
  const paths = Array.from({ length: 50 }, (_, n) => scratch.write(`notes/${n}.txt`, 'draft\n'));
  let forms = 0;
  const gateway = await connect(t, scratch, {
    config: { mcpServers: { files: referenceServer('filesystem', scratch.path('notes')) } },
    onElicit: () => (forms++, { action: 'accept', content: { scope: 'run' } }),
  });
  const reply = await gateway.execute(`for (const path of ${JSON.stringify(paths)})
    await files.edit_file({ path, edits: [{ oldText: 'draft', newText: 'final' }] });
    return 'edited'`);
  assert.deepEqual([allText(reply), forms], ['edited', 1]);
  for (const file of paths) assert.equal(fs.readFileSync(file, 'utf8'), 'final\n');
});

test('a retry of a Playwright scrape gives the right pages, or RetryConflict', async (t) => {
  const scratch = new Scratch(t);
  const visits = [];
  const { url } = await listen(t, (request, response) => {
    if (request.url.startsWith('/page-')) visits.push(request.url);
    response.writeHead(200, { 'content-type': 'text/html' });
    response.end(`<h1>Heading of ${request.url.slice(1)}</h1>`);
  });
  const browser = nodeServer(
    'node_modules/@playwright/mcp/cli.js',
    ...['--headless', '--isolated', '--no-sandbox', '--executable-path', findChromium()],
    ...['--output-dir', scratch.path('output')],
  );
  const { call, execute } = await connect(t, scratch, {
    config: {
      mcpServers: { browser: { ...browser, cwd: scratch.dir } },
      approval: { allow: ['browser.*'] },
    },
  });
  const scrape = (read) => `const headings = [];
    for (const n of [1, 2, 3]) {
      await browser.browser_navigate({ url: '${url}/page-' + n });
      headings.push(/Heading of (page-\\d)/.exec(await browser.${read})[1]);
    }`;
  const failAndRetry = async (read) => {
    visits.length = 0;
    const failed = await execute(`${scrape(read)} return headnigs`);
    assert.match(allText(failed), /^ReferenceError/);
    const code = `${scrape(read)} return headings.join()`;
    const retry = await call('execute', { code, retryOf: runIdIn(failed) });
    assert.deepEqual(visits, ['/page-1', '/page-2', '/page-3']);
    return allText(retry);
  };

  // A snapshot is marked read-only, so it is taken again, and shows the third page for the first.
  assert.match(
    await failAndRetry('browser_snapshot()'),
    /^RetryConflict: browser.browser_snapshot now gives another answer[^]*page-3/,
  );
  // A script may have effects, so its results are replayed with the navigations.
  assert.match(
    await failAndRetry('browser_evaluate({ function: "() => document.body.innerText" })'),
    /^page-1,page-2,page-3\b[^]*not sent again/,
  );
});
