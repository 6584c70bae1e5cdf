// The playground as plain files, with no server at all.
import assert from 'node:assert/strict';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { eventually, program } from '../support/hutch.mjs';
import examples from './examples.mjs';
import { Page, testInBrowsers } from './page.mjs';

const folder = `${pathToFileURL(path.join(path.dirname(program), 'playground/site'))}/`;
const url = `${folder}index.html`;
const MARKUP = '<img src=x id=planted>';

testInBrowsers('the static playground', async (t, browser) => {
  const page = await Page.open(t, browser, `${url}#code=return%201&host=alert(1)&token=secret`);
  const { tab } = page;
  await page.relaxCaps();

  await t.test('a link starts nothing, and there is no server to choose', async () => {
    assert.ok(await page.button('Run this program').isVisible());
    await page.checkContrast();
    assert.doesNotMatch(tab.url(), /secret/);
    assert.ok(await tab.getByRole('radio', { name: 'hutch server' }).isDisabled());
    assert.equal(await tab.getByRole('link', { name: 'Runs' }).count(), 0);
  });

  await t.test('every example is checked', async () => {
    const chips = tab.getByRole('group', { name: 'Examples' }).getByRole('button');
    assert.deepEqual(await chips.allInnerTexts(), Object.keys(examples));
  });

  for (const [title, check] of Object.entries(examples)) await t.test(title, () => check(page));

  await t.test('Stop ends a run, and one that waits', async () => {
    await page.run(
      'console.log("napping"); await new Promise((wake) => setTimeout(wake, 1e6))',
      null,
    );
    await page.pane('Console').getByText('napping').waitFor();
    await page.button('Stop').click();
    await page.expect('aborted');

    await page.run('await orders.cancel({ id: 1041, reason: "" })', 'pending');
    await tab.keyboard.press('Control+.');
    await page.output.getByRole('heading', { name: 'Stopped' }).waitFor();
    assert.ok(await page.button('Stop').isDisabled());
  });

  await t.test('an open row and its focus outlast new output', async () => {
    await page.run('for (;;) { await shipping.track({ id: 1043 }); console.log("tracked") }', null);
    const first = page.pane('Calls').locator('summary').first();
    await first.press('Enter');
    const count = (await page.items('Calls')).length;
    await eventually(async () => (await page.items('Calls')).length > count);
    await tab.keyboard.press('Control+.');
    await page.expect('aborted');
    assert.equal(await page.pane('Calls').locator('[open] > summary:focus').count(), 1);
  });

  await t.test('an edited example keeps its edits, and waits for Run', async () => {
    await page.type('Agent’s code', 'return "edited"');
    await page.pick('Happy path');
    await page.button('Escape attempt').click();
    assert.match(await page.value(), /owed/);
    await tab.reload();
    await page.relaxCaps();
    assert.equal(await (await page.showEditor('Agent’s code')).innerText(), 'return "edited"');
    await page.button('Reset').click();
    assert.match(await (await page.showEditor('Agent’s code')).innerText(), /attempts/);
  });

  await t.test("a guest's text stays text, with its invisible characters shown", async () => {
    await page.run(
      `const text = '${MARKUP}\\u202e\\u{e0041}\\u00a0';
      console.log(text);
      await orders.cancel({ id: 1041, reason: text });
      throw Object.assign(new Error(text), { name: text })`,
      'pending',
    );
    const shown = `${MARKUP}\\u202e\\udb40\\udc41\\u00a0`;
    assert.equal(
      await page.output.locator('.approvals pre').textContent(),
      `{\n  "id": 1041,\n  "reason": "${shown}"\n}`,
    );
    await page.checkContrast();
    await page.button('Approve call 1').click();
    await page.expect('error');
    await page.checkContrast();
    assert.equal(await page.pane('Error').locator('p').textContent(), `${shown} line 4\n${shown}`);
    assert.deepEqual(await page.items('Console'), [
      `agent ${shown}`,
      `host cancelled order 1041: ${shown}`,
    ]);
    assert.equal(await tab.locator('#planted').count(), 0);
  });

  await t.test('large arguments are shown whole, and a double click decides once', async () => {
    const code = `const cancel = (reason) => orders.cancel({ id: 1041, reason });
      await Promise.all([cancel('a'), cancel('b'), cancel('x\\u200b'.repeat(3000) + 'end')])`;
    await page.run(code, 'pending');
    const shown = await page.output.locator('.approvals pre').last().textContent();
    assert.ok(shown.includes(`"${'x\\u200b'.repeat(3000)}end"`));

    await page.button('Approve call 1').click();
    await page.expect('pending');
    await page.button('Approve call 2').dispatchEvent('click', { detail: 2 });
    await page.expect('pending');
    assert.equal(await page.output.locator('.approvals pre').count(), 2);
  });

  await t.test('another example cancels a waiting run only once the user agrees', async () => {
    await page.button('Happy path').click();
    await page.button('Keep it').click();
    assert.equal(await page.output.locator('.approvals pre').count(), 2);
    await page.button('Happy path').click();
    await page.button('Cancel it and run').click();
    await page.expect('ok');
  });

  await t.test("the host's code can be changed, and the API follows it", async () => {
    await page.type(
      'Host functions',
      'return { "math.twice": { description: "Doubles.", call: (n) => 2n * n } }',
    );
    await tab.getByRole('tab', { name: 'Host functions' }).press('ArrowRight');
    const api = tab.getByRole('textbox', { name: 'The API that the model reads' });
    await eventually(async () => /Doubles\.[^]*twice\(/.test(await api.innerText()));
    await page.run('return new Map([["twice", await math.twice(21n)]])');
    assert.equal(await page.value(), "Map(1) { 'twice' => 42n }");
  });

  await t.test("a fault in the host's code is marked there", async () => {
    for (const line of ['const = 1;', 'missing();', 'export const a = 1;']) {
      await page.type('Host functions', `// first\n${line}\nreturn {}`);
      await page.run('return 1', 'error');
      assert.match(await page.output.innerText(), /The host’s code failed/);
      assert.equal(await page.markedLine(), line);
    }
    for (const line of ['b: { call: 1 },', 'b: async () => (await sleep(1)).missing,']) {
      await page.type('Host functions', `return defineFunctions({\na() {},\n${line}\n})`);
      await page.run('await sdk.b()', 'error');
      assert.equal(await page.markedLine(), line);
    }
  });

  await t.test('it fits a phone, and the theme can be changed', async () => {
    await page.checkFitsPhone();
    await tab.evaluate('scrollTo(0, 0)');
    const { y, height } = await page.button('Run').boundingBox();
    assert.ok(y + height <= 720, 'Run is on the first screen');
    const background = () => tab.evaluate('getComputedStyle(document.body).backgroundColor');
    const light = await background();
    await page.button('Dark theme').click();
    assert.notEqual(await background(), light);
  });

  await t.test('nothing was loaded from elsewhere', () => {
    assert.deepEqual(
      page.requests.filter(
        (request) => !request.startsWith(folder) && !request.startsWith('blob:'),
      ),
      [],
    );
  });
});
