import { openSdkPage } from '../support/browser.mjs';

/** Runs in the page. */
async function runCase([file, group, name, shared]) {
  const [hutch, assert, { default: suite }] = await Promise.all(
    ['hutch/browser', '/tests/browser/assert.mjs', file].map((url) => import(url)),
  );
  const opened = [];
  const open = async (options) =>
    opened[opened.push(await hutch.createSandbox({ ...shared, ...options })) - 1];
  globalThis.sandbox ??= await hutch.createSandbox(shared);
  try {
    await suite[group][name]({ hutch, sandbox: globalThis.sandbox, open, assert });
  } finally {
    await Promise.all(opened.map((sandbox) => sandbox.dispose()));
  }
}

/**
 * Runs each case of a suite in one page, as a subtest. `file` is its path from the project's root.
 * `optionsFor` is given the page's origin, and returns options for every sandbox.
 */
export async function runSuite(t, browser, file, optionsFor) {
  const page = await openSdkPage(t, browser);
  const shared = await optionsFor?.(new URL(page.url()).origin);
  const faults = [];
  page.on('pageerror', (error) => faults.push(error));
  const { default: suite } = await import(`../..${file}`);
  for (const [group, cases] of Object.entries(suite)) {
    for (const name of Object.keys(cases)) {
      await t.test(`${group}: ${name}`, { timeout: 60_000 }, async () => {
        await page.evaluate(runCase, [file, group, name, shared]);
        if (faults.length) throw faults.splice(0)[0];
      });
    }
  }
}
