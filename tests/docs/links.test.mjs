import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { root } from '../support/hutch.mjs';
import { faultsOf, pages } from './pages.mjs';

const exists = (name) => fs.existsSync(path.join(root, name));

/** As GitHub makes them: a heading that is repeated gets a number. */
function anchorsOf(page) {
  const slugs = page.all('heading').map(({ text }) =>
    text
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-'),
  );
  return slugs.map((slug, index) => {
    const earlier = slugs.slice(0, index).filter((other) => other === slug).length;
    return earlier ? `${slug}-${earlier}` : slug;
  });
}

function resolves(page, href) {
  const [file, anchor] = decodeURI(href).split('#');
  const name = file ? path.join(path.dirname(page.name), file) : page.name;
  const target = pages.find((other) => other.name === name);
  return target && anchor ? anchorsOf(target).includes(anchor) : exists(name);
}

test('every relative link leads to a file, and to a heading if it names one', () => {
  const broken = (page) =>
    page
      .all('link', 'image')
      .map(({ href }) => href)
      .filter((href) => !/^[a-z]+:/.test(href) && !resolves(page, href));
  assert.deepEqual(faultsOf(broken), []);
});

test('every source file that is named exists', () => {
  const SOURCE_PATH =
    /(?<![\w./-])(?:bench|cmake|examples|guest|packaging|scripts|sdk|tests)\/[a-z\d_/.-]+\.[a-z]+\b/g;
  const missing = (page) =>
    page
      .all('codespan', 'code')
      .flatMap(({ text }) => text.match(SOURCE_PATH) ?? [])
      .filter((name) => !exists(name));
  assert.deepEqual(faultsOf(missing), []);
});
