// Browsers, driven by Playwright, and a loopback site from which a page can import the SDK.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { chromium, firefox } from 'playwright-core';
import { root } from './hutch.mjs';

const TYPES = {
  '.html': 'text/html',
  '.js': 'text/javascript',
  '.mjs': 'text/javascript',
  '.css': 'text/css',
};
const IMPORTS = {
  'hutch/browser': '/sdk/dist/browser/index.js',
  '@cfworker/json-schema': '/node_modules/@cfworker/json-schema/dist/esm/index.js',
};

/** The environment variable may name another build. */
function findBrowser(variable, names) {
  const folders = process.env.PATH.split(path.delimiter);
  const paths = names.flatMap((name) => folders.map((folder) => path.join(folder, name)));
  const found = process.env[variable] ?? paths.find((file) => fs.existsSync(file));
  assert.ok(
    found,
    `there is no ${names[0]} on PATH: run scripts/setup.sh test, or set ${variable}`,
  );
  return found;
}

export const findChromium = () => findBrowser('CHROMIUM', ['chromium', 'chromium-browser']);

export const BROWSERS = {
  Chromium: () =>
    chromium.launch({ executablePath: findChromium(), args: ['--disable-gpu', '--disable-quic'] }),
  // This channel speaks WebDriver BiDi, and so drives an unpatched Firefox. Playwright 1.66 cannot:
  // it sends emulation.setMediaFeaturesOverride, which Firefox ESR 153 lacks.
  Firefox: () =>
    firefox.launch({
      channel: 'moz-firefox',
      executablePath: findBrowser('FIREFOX', ['firefox-esr', 'firefox']),
    }),
};

/** A Playwright browser, closed when `t` ends. Starting one is slow, so share it within a file. */
export async function launchBrowser(t, name = 'Chromium') {
  const browser = await BROWSERS[name]();
  t.after(() => browser.close());
  return browser;
}

/** Serves `handler` on loopback until `t` ends: `{ url, server }`. */
export async function listen(t, handler) {
  const server = http.createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.after(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, server };
}

/** Serves a folder's files, and `pages`, which are `{ body, headers? }` by path. Gives the URL. */
export async function serveFolder(t, folder, pages = {}) {
  const { url } = await listen(t, (request, response) => {
    const { pathname } = new URL(request.url, 'http://site');
    const name = pathname.replace(/\/$/, '/index.html');
    const file = path.join(folder, name);
    const isFile = fs.statSync(file, { throwIfNoEntry: false })?.isFile();
    const page = pages[pathname] ?? (isFile && { body: fs.readFileSync(file) });
    if (!page) return response.writeHead(404).end();
    const type = TYPES[path.extname(name)] ?? 'application/octet-stream';
    response
      .writeHead(200, { 'content-type': `${type}; charset=utf-8`, ...page.headers })
      .end(page.body);
  });
  return url;
}

/** A page in which `import('hutch/browser')` works, with the project's files under its root. */
export async function openSdkPage(t, browser, { headers, pages } = {}) {
  const body = `<!doctype html><title>test</title><link rel="icon" href="data:,">
    <script type="importmap" nonce="test">${JSON.stringify({ imports: IMPORTS })}</script>`;
  const url = await serveFolder(t, root, { '/': { body, headers }, ...pages });
  const page = await browser.newPage();
  t.after(() => page.close());
  await page.goto(url);
  return page;
}
