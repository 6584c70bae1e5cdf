import test from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { runSuite } from './support.mjs';

test('hutch/browser', async (t) => {
  const browser = await launchBrowser(t);
  await t.test('passes the suite that Node passes', (t) =>
    runSuite(t, browser, '/tests/sdk/suite/index.mjs'),
  );
  await t.test('keeps its caps in the page', (t) =>
    runSuite(t, browser, '/tests/browser/cases.mjs'),
  );
});
