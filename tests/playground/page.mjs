// The playground as a person uses it: by the roles and names that a screen reader would give.
import assert from 'node:assert/strict';
import test from 'node:test';
import { BROWSERS, launchBrowser } from '../support/browser.mjs';
import { eventually } from '../support/hutch.mjs';
import { findFaintText } from './contrast.mjs';

/** Firefox reports as errors the requests that the sandbox's frame refuses, as it should. */
const SANDBOX_REFUSAL = /\(connect-src\) .* “default-src 'none'”|remote resource at node:fs/;

/** A test for each browser. `check` gets the test and the browser. */
export function testInBrowsers(title, check) {
  for (const name of Object.keys(BROWSERS))
    test(`${title}, in ${name}`, async (t) => check(t, await launchBrowser(t, name)));
}

export class Page {
  /** Every URL that answered the page or its frames. */
  requests = [];

  /** The test fails if the page throws, or breaks its own content security policy. */
  static async open(t, browser, url, options) {
    const page = new Page(await browser.newPage(options));
    const faults = [];
    page.tab.on('response', (response) => page.requests.push(response.url()));
    page.tab.on(
      'pageerror',
      ({ message }) => SANDBOX_REFUSAL.test(message) || faults.push(message),
    );
    await page.tab.exposeFunction('reportViolation', (what) => faults.push(what));
    // Chromium's own editing tries to add inline styles, and then no script is the source.
    await page.tab.addInitScript(`addEventListener('securitypolicyviolation', (event) => {
      const isEditing = event.violatedDirective === 'style-src-attr' && !event.sourceFile;
      if (window === top && !isEditing) reportViolation(event.violatedDirective);
    })`);
    t.after(async () => {
      await page.tab.close();
      assert.deepEqual(faults, []);
    });
    await page.tab.goto(url);
    return page;
  }

  constructor(tab) {
    this.tab = tab;
    this.output = tab.getByRole('region', { name: 'Outcome' });
  }

  button(name, within = this.tab) {
    return within.getByRole('button', { name, exact: true });
  }

  goTo(view) {
    return this.tab.getByRole('navigation').getByRole('link', { name: view }).click();
  }

  section(name) {
    return this.tab.getByRole('region', { name, exact: true });
  }

  /** On the Runs page. */
  card(runId) {
    return this.tab.getByRole('article', { name: `Run ${runId}` });
  }

  async useToken(token) {
    await this.button('Token').click();
    await this.tab.getByRole('dialog').getByRole('textbox').fill(token);
    await this.button('Use token').click();
  }

  /** In both themes, all text that is shown has WCAG's contrast of 4.5 to 1. */
  async checkContrast() {
    assert.deepEqual(await this.tab.evaluate(findFaintText), []);
  }

  /** Leaves the window at a phone's size. */
  async checkFitsPhone() {
    await this.tab.setViewportSize({ width: 360, height: 720 });
    const overflow = await this.tab
      .locator(':root')
      .evaluate((root) => root.scrollWidth - root.clientWidth);
    assert.equal(overflow, 0);
  }

  pane(name) {
    return this.output.getByRole('region', { name, exact: true });
  }

  /** The text of each item of a pane's list, on one line. */
  async items(name) {
    const texts = await this.pane(name).getByRole('listitem').allInnerTexts();
    return texts.map((text) => text.replace(/\s+/g, ' ').trim());
  }

  async value() {
    return (await this.pane('Result').locator('pre').textContent()).replace(/\s+/g, ' ');
  }

  /** Waits for the run to end or to wait, and gives its status. */
  async settled() {
    return eventually(async () => {
      const status = await this.output.getAttribute('data-status');
      return status !== 'running' && status;
    });
  }

  async expect(status) {
    const found = await this.settled();
    if (found !== status) assert.fail(`not ${status}: ${await this.output.innerText()}`);
  }

  async pick(example, status = 'ok') {
    await this.button(example).click();
    await this.expect(status);
  }

  async showEditor(name) {
    await this.tab.getByRole('tab', { name }).click();
    return this.tab.getByRole('tabpanel').getByRole('textbox');
  }

  /** In Firefox, Playwright's own `fill` adds to the text that is there. */
  async replaceText(field, text) {
    await field.press('Control+a');
    await this.tab.keyboard.press('Delete');
    await this.tab.keyboard.insertText(text);
  }

  async type(name, code) {
    await this.replaceText(await this.showEditor(name), code);
  }

  /** Types a program and starts it from the keyboard. */
  async run(code, status = 'ok') {
    await this.type('Agent’s code', code);
    await this.tab.keyboard.press('Control+Enter');
    if (status) await this.expect(status);
  }

  setCap(label, value) {
    return this.replaceText(this.tab.getByRole('spinbutton', { name: label }), String(value));
  }

  /** In a page both count wall time, which a busy machine can use up. */
  async relaxCaps() {
    await this.setCap('s in all', 60);
    await this.setCap('s busy', 30);
  }

  runIn(place) {
    return this.tab.getByRole('radio', { name: place }).check();
  }

  markedLine() {
    return this.tab.getByRole('tabpanel').locator('.error-line').innerText();
  }
}
