import test from 'node:test';
import { launchBrowser } from '../support/browser.mjs';
import { runSuite } from './support.mjs';

test('the suite that Node passes too', async (t) => {
  await runSuite(t, await launchBrowser(t), '/tests/sdk/suite/index.mjs');
});
