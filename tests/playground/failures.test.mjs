// What the pages say and offer when a server, a client or a token has gone.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { Scratch, eventually } from '../support/hutch.mjs';
import { freePort, serve } from '../support/serve.mjs';
import { referenceServer } from '../support/servers.mjs';
import { Page, testInBrowsers } from './page.mjs';

/** A `hutch serve` that comes back on the same port. Its `files` cannot start while `broken` exists. */
class Site {
  static async open(t) {
    const site = new Site(t, await freePort());
    await site.start();
    return site;
  }

  constructor(t, port) {
    this.scratch = new Scratch(t);
    this.note = this.scratch.path('note');
    this.write = `await files.write_file(${JSON.stringify({ path: this.note, content: 'x' })})`;
    const { command, args } = referenceServer('filesystem', this.scratch.dir);
    const script = 'test -e "$0" || exec "$@"';
    const files = {
      command: 'sh',
      args: ['-c', script, this.scratch.path('broken'), command, ...args],
    };
    const options = { scratch: this.scratch, flags: ['--port', String(port)] };
    this.start = async () => (this.server = await serve(t, { mcpServers: { files } }, options));
    this.visit = (browser) => Page.open(t, browser, this.link);
  }

  get link() {
    return `${this.server.url}/#token=${this.server.approverToken}`;
  }

  async read(runId) {
    return (await this.server.get(`/v1/runs/${runId}`)).body;
  }

  until(runId, status) {
    return eventually(async () => (await this.read(runId)).status === status, status);
  }

  /** Gives the id of the run, which waits for its first call. */
  async runInPlayground(page, code) {
    await page.goTo('Playground');
    await page.relaxCaps();
    await page.runIn('hutch server');
    await page.run(code, 'pending');
    return (await this.server.list('?status=pending'))[0].runId;
  }
}

const checks = {
  async 'a refused approval is not stored, and its card stays'(t, browser) {
    const site = await Site.open(t);
    const { runId } = await site.server.run(site.write);
    await site.server.stop();
    site.scratch.write('broken', '');
    await site.start();

    const page = await site.visit(browser);
    const card = page.card(runId);
    await card.getByLabel('Reason for a rejection').fill('still here');
    await page.button('Approve call 1', card).click();
    await page.tab.getByRole('alert').getByText('The server refused').waitFor();
    assert.equal((await site.read(runId)).pending.length, 1);

    await page.goTo('Gateway');
    await page.section('Servers').getByText('down', { exact: true }).waitFor();
    fs.rmSync(site.scratch.path('broken'));
    await page.section('Servers').getByText('up', { exact: true }).waitFor();
    assert.equal((await site.server.resume(runId)).status, 'pending');
    assert.ok(!fs.existsSync(site.note));

    await page.goTo('Runs');
    assert.equal(await card.getByLabel('Reason for a rejection').inputValue(), 'still here');
    await page.button('Approve call 1', card).click();
    await site.until(runId, 'ok');
    assert.ok(fs.existsSync(site.note));
  },

  async 'Stop shows what the server says of a run that was approved elsewhere'(t, browser) {
    const site = await Site.open(t);
    const page = await site.visit(browser);
    const approver = site.server.as(site.server.approverToken);
    const approve = (runId) => approver.resume(runId, { approve: [`${runId}-1`] });
    const stopAndExpect = async (heading) => {
      await page.button('Stop').click();
      await page.output.getByRole('heading', { name: heading }).waitFor();
      assert.match(await page.output.innerText(), /\b1 call\b[^]*write_file[^]*approved[^]*wrote/);
    };

    // The page has noticed the approval, and follows the run.
    const sleep = 'await new Promise((wake) => setTimeout(wake, 50_000))';
    const sleeper = await site.runInPlayground(
      page,
      `${site.write}; console.log('wrote'); ${sleep}`,
    );
    const ended = approve(sleeper);
    await eventually(() => fs.existsSync(site.note));
    await page.output.getByRole('heading', { name: 'Running…' }).waitFor();
    await stopAndExpect('Stopped');
    assert.equal((await ended).status, 'aborted');

    // The page has yet to notice, since its timers stand still, and the run has finished.
    await page.tab.evaluate('void (window.setInterval = () => {})');
    await approve(
      await site.runInPlayground(page, `${site.write}; console.log('wrote'); return 7`),
    );
    await stopAndExpect('Finished');
    assert.equal(await page.value(), '7');

    await site.runInPlayground(page, site.write);
    await site.server.stop();
    await page.button('Stop').click();
    await page.output.getByRole('heading', { name: 'The outcome is not known' }).waitFor();
  },

  async 'after a restart, a tab says that its link has expired'(t, browser) {
    const site = await Site.open(t);
    const page = await site.visit(browser);
    await site.runInPlayground(page, site.write);
    await site.server.stop();
    await page.output.getByRole('alert').getByText('cannot be reached').waitFor();
    await site.start();
    await page.output.getByRole('alert').getByText('link has expired').waitFor();
    assert.doesNotMatch(await page.output.innerText(), /Nothing is sent/i);
    await page.goTo('Runs');
    await page.tab.getByRole('status').getByText('link has expired').waitFor();
    assert.equal(await page.tab.getByRole('article').count(), 0);

    await page.tab.goto(site.link);
    await page.tab.getByRole('article').waitFor();
    await page.goTo('Playground');
    await page.button('Approve call 1', page.output).click();
    await page.pane('Result').waitFor();
    assert.ok(fs.existsSync(site.note));
  },

  async 'a stalled run can be cancelled, or resumed where that can work'(t, browser) {
    const site = await Site.open(t);
    const orphan = (await site.server.run('await ask()', { functions: ['ask'] })).runId;
    const gate = site.scratch.path('gate');
    const code = `for (;;) try { return await files.get_file_info({ path: ${JSON.stringify(gate)} }) }
      catch { await new Promise((wake) => setTimeout(wake, 200)) }`;
    const lost = site.server.run(code, { keep: true }).catch(() => {});
    const { runId } = await eventually(async () => (await site.server.list('?status=running'))[0]);
    await eventually(async () => 'code' in (await site.read(runId)));
    site.server.child.kill('SIGKILL');
    await Promise.all([lost, site.server.exited]);
    site.scratch.write('gate', '');
    await site.start();

    const page = await site.visit(browser);
    const stalled = page.section('Stalled');
    await page.button(`Cancel run ${orphan}`, stalled).waitFor();
    assert.equal(await page.button(`Resume run ${orphan}`).count(), 0);
    await page.button(`Cancel run ${orphan}`, stalled).click();
    await site.until(orphan, 'aborted');
    await page.button(`Resume run ${runId}`, stalled).click();
    await site.until(runId, 'ok');
    await stalled.waitFor({ state: 'hidden' });
  },
};

testInBrowsers('the pages tell the truth', async (t, browser) => {
  for (const [title, check] of Object.entries(checks))
    await t.test(title, (t) => check(t, browser));
});
