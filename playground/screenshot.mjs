// Retakes docs/playground.png from the built program. Usage: node playground/screenshot.mjs
import path from 'node:path';
import test from 'node:test';
import { Page } from '../tests/playground/page.mjs';
import { launchBrowser } from '../tests/support/browser.mjs';
import { root } from '../tests/support/hutch.mjs';
import { serve } from '../tests/support/serve.mjs';

// As a test, so that the server and the browser are stopped whatever happens.
test('docs/playground.png', async (t) => {
  const { url } = await serve(t);
  const page = await Page.open(t, await launchBrowser(t), url, {
    viewport: { width: 1280, height: 840 },
  });
  await page.runIn('hutch server');
  await page.pick('Approval', 'pending');
  await page.tab.locator('#waiting-count').waitFor();
  await page.tab.mouse.move(0, 0);
  await page.tab.screenshot({ path: path.join(root, 'docs/playground.png') });
});
