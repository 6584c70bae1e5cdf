// What a guest can reach from a page, and what the page does when the walls or the Worker are unsound.
/* global document, indexedDB, caches */
import assert from 'node:assert/strict';
import test from 'node:test';
import { FRAME_HTML } from 'hutch/browser';
import { launchBrowser, listen, openSdkPage } from '../support/browser.mjs';
import { eventually } from '../support/hutch.mjs';

/** Each way to make a request, with whether it got an answer or was refused. */
const REACH_OUT = `async (url) => {
  const event = (target, success) => new Promise((resolve, reject) => {
    target.addEventListener(success, resolve);
    target.addEventListener('error', reject);
  });
  const ways = {
    fetch: (to) => fetch(to, { mode: 'no-cors' }),
    xhr: (to) => { const xhr = new XMLHttpRequest(); xhr.open('GET', to, false); xhr.send() },
    websocket: (to) => event(new WebSocket(to.replace('http', 'ws')), 'open'),
    importScripts: (to) => importScripts(to),
    import: (to) => import(to),
    font: (to) => new FontFace('f', 'url(' + to + ')').load(),
    events: (to) => { const source = new EventSource(to); return event(source, 'open').finally(() => source.close()) },
  };
  const answered = [];
  for (const [name, way] of Object.entries(ways)) {
    try { await way(url + '/' + name); answered.push(name) } catch {}
  }
  return answered;
}`;
const WAYS = ['events', 'fetch', 'font', 'import', 'importScripts', 'websocket', 'xhr'];

const LOOK_AROUND = `const attempt = async (look) => { try { return await look() } catch (error) { return error.name } };
  return {
    origin,
    present: ['document', 'window', 'parent', 'top', 'localStorage', 'sessionStorage', 'cookieStore',
      'navigator', 'Worker', 'SharedWorker', 'BroadcastChannel', 'RTCPeerConnection', 'postMessage', 'pageSecret']
      .filter((name) => name in globalThis),
    databases: await attempt(() => indexedDB.open('hunter2')),
    names: await attempt(() => indexedDB.databases()),
    caches: await attempt(() => caches.keys()),
    viaFunction: await attempt(() => secret.constructor('return document.cookie')()),
    // Long enough to hear of a rejection that the browser left behind.
    waited: await new Promise((resolve) => setTimeout(resolve, 20)),
  }`;

/** A run result, or the error of a sandbox that could not start. `options` are the sandbox's. */
const runIn = (page, run, options) =>
  page.evaluate(
    async ([run, options]) => {
      const { createSandbox } = await import('hutch/browser');
      const called = [];
      const call = (input) => void called.push(input);
      const functions = { secret: call, gated: { call, approval: true } };
      try {
        const sandbox = await createSandbox(options);
        return {
          ...(await sandbox.run({ ...run, functions }).finally(() => sandbox.dispose())),
          called,
        };
      } catch ({ name, message }) {
        return { name, message };
      }
    },
    [run, options],
  );

/** A frame that plays a Worker which has been taken over: it sends the run's input as its messages. */
const ROGUE = `<script>onmessage = ({ ports: [port] }) => {
  port.onmessage = ({ data }) => {
    if (data.kind === 'check') port.postMessage({ kind: 'ready' });
    if (data.kind === 'ping') port.postMessage({ kind: 'pong', nonce: 'a guess' });
    if (data.kind === 'start') JSON.parse(data.input.text).forEach((message) => port.postMessage(message));
  };
  port.postMessage({ kind: 'ready' });
}</script>`;

const pages = {
  '/frame.html': { body: FRAME_HTML },
  '/lax.html': { body: FRAME_HTML.replace(/<meta http-equiv.*/, '') },
  '/rogue.html': { body: ROGUE },
};

test('the walls of hutch/browser', async (t) => {
  const browser = await launchBrowser(t);
  const page = await openSdkPage(t, browser, { pages });

  await t.test('no request leaves a guest, though each leaves an ordinary Worker', async (t) => {
    const seen = new Set();
    let connections = 0;
    const { url, server } = await listen(t, (request, response) => {
      seen.add(request.url.slice(1));
      response
        .writeHead(200, { 'access-control-allow-origin': '*', 'content-type': 'text/javascript' })
        .end();
    });
    server.on('connection', () => connections++);

    const { value, error } = await runIn(page, { code: REACH_OUT, input: url });
    assert.deepEqual([error, value, connections], [undefined, [], 0]);

    await page.evaluate(
      (script) => {
        globalThis.control = new globalThis.Worker(URL.createObjectURL(new Blob([script])));
      },
      `(${REACH_OUT})(${JSON.stringify(url)})`,
    );
    await eventually(() => seen.size === WAYS.length);
    assert.deepEqual([...seen].sort(), WAYS);
  });

  await t.test("the page's cookies, storage and DOM are out of reach", async () => {
    await page.evaluate(async () => {
      document.cookie = `session=${(globalThis.pageSecret = 'hunter2')}`;
      globalThis.localStorage.setItem('session', 'hunter2');
      await new Promise((resolve) => (indexedDB.open('hunter2').onsuccess = resolve));
      await caches.open('hunter2');
    });
    const { value, error } = await runIn(page, { code: LOOK_AROUND });
    assert.equal(error, undefined);
    assert.match(value.caches, /^(Security|Reference)Error$/);
    assert.deepEqual(
      [value.origin, value.present, value.databases, value.names, value.viaFunction],
      ['null', [], 'SecurityError', 'SecurityError', 'ReferenceError'],
    );
  });

  await t.test(
    'TypeScript is fetched only when a program needs it, and from the same site',
    async (t) => {
      const fresh = await openSdkPage(t, browser);
      const urls = [];
      fresh.on(
        'request',
        (request) => request.url().startsWith('blob:') || urls.push(request.url()),
      );
      await runIn(fresh, { code: '1' });
      const before = urls.length;
      assert.equal((await runIn(fresh, { code: '1 as number' })).value, 1);
      assert.equal(urls.length, before + 1);
      assert.deepEqual(
        urls.filter((url) => !url.startsWith(fresh.url())),
        [],
      );
    },
  );

  await t.test('nothing runs in a frame that lacks the policy', async () => {
    const { name, message } = await runIn(page, { code: '1' }, { frameUrl: '/lax.html' });
    assert.equal(name, 'SandboxUnavailable');
    assert.match(message, /does not forbid requests/);
  });

  await t.test('a page with a strict policy is told to give a frameUrl, which works', async (t) => {
    const headers = {
      'content-security-policy': "default-src 'self'; script-src 'self' 'nonce-test'",
    };
    const strict = await openSdkPage(t, browser, { pages, headers });
    assert.match((await runIn(strict, { code: '1' }, { bootTimeoutMs: 500 })).message, /frameUrl/);
    assert.equal((await runIn(strict, { code: '1' }, { frameUrl: '/frame.html' })).value, 1);
  });

  await t.test('the frame does nothing for an embedder that leaves it its origin', async () => {
    const isStillWaiting = await page.evaluate(async () => {
      const frame = Object.assign(document.createElement('iframe'), { src: '/frame.html' });
      await new Promise((resolve) => (document.body.appendChild(frame).onload = resolve));
      const inner = frame.contentWindow;
      inner.postMessage('', '*', [new MessageChannel().port1, new MessageChannel().port1]);
      await new Promise((resolve) => inner.addEventListener('message', resolve));
      return inner.onmessage !== null;
    });
    assert.ok(isStillWaiting);
  });

  await t.test('a Worker that lies gains nothing', async () => {
    const usage = { busyMs: 0, logsDropped: 0 };
    const done = { kind: 'returned', value: { text: '1' }, ...usage };
    const call = (seq, index, text = '1') => ({ kind: 'call', seq, index, input: { text } });
    const log = { kind: 'log', level: 0, text: 'x' };
    const caps = { maxOps: 2, maxLogLines: 1, maxOutputBytes: 100, busyMs: 2000 };
    for (const [input, ...expected] of [
      [[call(1, 0), call(2, 0), call(3, 0), done], 'ops', [1, 1], 0],
      [[call(1, 0), call(1, 0), done], 'crash', [1], 0],
      [[call(1, 2), done], 'crash', [], 0],
      [[call(1, 0, '{'), done], 'crash', [], 0],
      [[{ ...call(1, 1), decision: 'approved', stage: 'queued' }, done], 'ok', [], 0],
      [[log, { ...log }, done, call(1, 0)], 'ok', [], 1],
      [[{ ...done, value: { text: JSON.stringify('x'.repeat(200)) } }], 'output', [], 0],
      [[{ kind: 'constructor' }, done], 'crash', [], 0],
      [[null, done], 'crash', [], 0],
      [[{ kind: 'idle', settled: 0, busyMs: -1e9, logsDropped: 0 }], 'busy', [], 0],
    ]) {
      const result = await runIn(page, { code: '', input, caps }, { frameUrl: '/rogue.html' });
      assert.deepEqual(
        [result.limit ?? result.status, result.called, result.logs.length],
        expected,
      );
    }
  });
});
