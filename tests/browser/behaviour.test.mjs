import assert from 'node:assert/strict';
import test from 'node:test';
import { pages } from '../docs/pages.mjs';
import { launchBrowser, openSdkPage } from '../support/browser.mjs';
import { runSuite } from './support.mjs';

test('hutch/browser', async (t) => {
  const browser = await launchBrowser(t);
  await t.test('passes the suite that Node passes', (t) =>
    runSuite(t, browser, '/tests/sdk/suite/index.mjs'),
  );
  await t.test('keeps its caps in the page', (t) =>
    runSuite(t, browser, '/tests/browser/cases.mjs'),
  );
  await t.test("runs the manual's example", async (t) => {
    const [{ text }] = pages.find(({ name }) => name === 'docs/browser.md').all('code');
    const body = `const cancel = (id) => 'gone ' + id;
      const code = 'orders.cancel((await orders.list())[0])';
      ${text}
      export default result.value;`;
    const page = await openSdkPage(t, browser, {
      pages: { '/example.js': { body }, '/api/orders': { body: '[7]' } },
    });
    page.on('dialog', (dialog) => dialog.accept());
    assert.equal(
      await page.evaluate("import('/example.js').then((module) => module.default)"),
      'gone 7',
    );
  });
});
