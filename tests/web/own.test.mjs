// What cannot be compared with Node: what it lacks, and what hutch does otherwise on purpose.
import assert from 'node:assert/strict';
import test from 'node:test';
import { Scratch } from '../support/hutch.mjs';

const MESSAGE_OF =
  'const messageOf = async (run) => { try { await run(); } catch (e) { return `${e.name}: ${e.message}`; } };';

test('Uint8Array has base64 and hex', async (t) => {
  const value = await new Scratch(t).value(`
    const from = (text, options) => { try { return Uint8Array.fromBase64(text, options).toHex(); } catch (e) { return e.name; } };
    const bytes = Uint8Array.fromHex('fbff');
    return [
      [bytes.toBase64(), bytes.toBase64({ alphabet: 'base64url', omitPadding: true })],
      [from(' +/ 8= '), from('+/8'), from('-_8', { alphabet: 'base64url' }), from('Zm9vYg', { lastChunkHandling: 'stop-before-partial' })],
      [from('-_8'), from('A'), from('AA='), from('+/8', { lastChunkHandling: 'strict' }), from('+/9=', { lastChunkHandling: 'strict' })],
      from('', { alphabet: 'other' }),
      [new Uint8Array(4).setFromBase64('Zm9v YmFy'), new Uint8Array(1).setFromHex('aabb')],
    ];`);
  assert.deepEqual(value, [
    ['+/8=', '-_8'],
    ['fbff', 'fbff', 'fbff', '666f6f'],
    Array(5).fill('SyntaxError'),
    'TypeError',
    [
      { read: 4, written: 3 },
      { read: 2, written: 1 },
    ],
  ]);
});

test('latin1 is windows-1252, and self is the global object', async (t) => {
  const code =
    'return [new TextDecoder("latin1").decode(Uint8Array.of(0x80, 0x81, 0x99, 0x9f)), self === globalThis]';
  assert.deepEqual(await new Scratch(t).value(code), ['€\x81™Ÿ', true]);
});

test('assigning a malformed port leaves the old one', async (t) => {
  const code =
    'const url = new URL("https://a.test:8/"); url.port = "x"; url.host = "b.test:/"; return url.href';
  assert.equal(await new Scratch(t).value(code), 'https://b.test:8/');
});

test('what is not supported throws, and says so', async (t) => {
  const messages = await new Scratch(t).value(`${MESSAGE_OF}
    const { createHash } = await import('crypto');
    return Promise.all([
      () => new TextDecoder('utf-7'),
      () => crypto.subtle.importKey('raw', new Uint8Array(16), 'AES-GCM', false, ['encrypt']),
      () => crypto.subtle.deriveBits(),
      () => createHash('shake128'),
      () => require('zlib').brotliCompressSync('a'),
      () => fetch('https://a.invalid/', { integrity: 'sha256-x' }),
    ].map(messageOf));`);
  for (const message of messages) assert.match(message, /not supported/);
});

test('fetch says how to allow the network, and import what there is', async (t) => {
  const [fetched, imported] = await new Scratch(t).value(`${MESSAGE_OF}
    return Promise.all([() => fetch('https://a.invalid/'), () => import('node:net')].map(messageOf));`);
  assert.match(fetched, /not allowed.*--allow-net/);
  assert.match(imported, /node:net.*node:buffer.*node:util/);
});

test("a listener's exception fails the run", async (t) => {
  const { error } = await new Scratch(t).run(`
    const target = new EventTarget();
    target.addEventListener('x', () => { throw new RangeError('from a listener'); });
    target.dispatchEvent(new Event('x'));
    await new Promise((resolve) => setTimeout(resolve));`);
  assert.equal(error.message, 'from a listener');
});

test('heavy units load only for what needs them', async (t) => {
  const scratch = new Scratch(t);
  const memoryOf = async (code) => (await scratch.run(code)).stats.memoryBytes;
  const [text, stream] = await Promise.all(
    ['await new Response("a").text()', 'new Response("a").body.locked'].map(memoryOf),
  );
  assert.ok(stream - text > 100_000, `${text} and ${stream}`);
});

test('the URLs of a large log are parsed under the default caps', async (t) => {
  const code = `let pages = 0;
    for (let n = 0; n < 200_000; n++)
      pages += new URL(\`https://h\${n}.test/orders/\${n}?page=2\`).search === '?page=2';
    return pages`;
  assert.equal(await new Scratch(t).value(code), 200_000);
});

test('a URL that outgrows the memory cap ends at that limit', async (t) => {
  const code = `new URL('https://a.test/' + 'é'.repeat(6e6))`;
  const { limit } = await new Scratch(t).run(code, { flags: ['--memory-mb', '32'] });
  assert.equal(limit, 'memory');
});

test('Headers and URLSearchParams leave with their entries', async (t) => {
  const code = `return [new Headers({ A: 'b' }), { query: new URLSearchParams('a=1&b=2') }, new URLSearchParams('a=1&a=2')]`;
  assert.deepEqual(await new Scratch(t).value(code), [
    { a: 'b' },
    { query: { a: '1', b: '2' } },
    [
      ['a', '1'],
      ['a', '2'],
    ],
  ]);
});

test('logging a Proxy leaves it as it was', async (t) => {
  const { value, logs } = await new Scratch(t).run(`
    const counts = new Proxy({}, { get: (target, key) => (target[key] ??= 0) });
    counts.a++;
    console.log(counts, [counts]);
    return Reflect.ownKeys(counts).map(String);`);
  assert.deepEqual([value, logs[0].text], [['a'], '{ a: 1 } [ { a: 1 } ]']);
});

test('euc-kr has the Windows extension, and Shift_JIS leaves ASCII alone, as the standard says', async (t) => {
  const code = `return [new TextDecoder('euc-kr').decode(Uint8Array.of(0x81, 0x41)), new TextDecoder('sjis').decode(Uint8Array.of(0x1a, 0x1c, 0x7f))]`;
  assert.deepEqual(await new Scratch(t).value(code), ['갂', '\x1a\x1c\x7f']);
});

test('a Response, a Blob and a RegExp do not leave as empty objects', async (t) => {
  const code = `return [Response.json(1, { status: 201 }), new Blob(['ab']), /a/g]`;
  assert.deepEqual(await new Scratch(t).value(code), [
    { status: 201, statusText: '', url: '', headers: { 'content-type': 'application/json' } },
    { size: 2, type: '' },
    '/a/g',
  ]);
});
