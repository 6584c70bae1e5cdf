// Nothing that a tool sends, and no work that a program starts, is lost in silence.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Scratch } from '../support/hutch.mjs';
import { mockServer, referenceServer } from '../support/servers.mjs';
import { allText, connect } from './client.mjs';

const base64 = (bytes) => Buffer.from(bytes, 'latin1').toString('base64');
const text = (text) => ({ type: 'text', text });
const image = (mimeType, bytes) => ({ type: 'image', data: base64(bytes), mimeType });
const png = image('image/png', '\x89PNG\r\n');
const embedded = (fields) => ({ type: 'resource', resource: { uri: 'file:///a', ...fields } });
const embeddedPng = embedded({ mimeType: 'image/png', blob: png.data });
const raw = (result) => ({ raw: JSON.stringify(result), annotations: { readOnlyHint: true } });
const beside = (structuredContent, ...content) => raw({ structuredContent, content });
const imagesIn = (reply) => reply.content.filter((block) => block.type === 'image');

const MIRRORS = [
  beside({ a: 1, b: ['é'] }, text('{"a":1,"b":["é"]}')),
  beside({ a: 1, b: ['é'], c: null }, text('{\n "b": ["\\u00e9"],\n "a": 1.0\n}')),
  beside({ content: 'Dear Ann' }, text('Dear Ann')),
  beside({ result: 42 }, text('42')),
  beside({ result: [{ id: 1 }, 'two'] }, text('{"id": 1}'), text('two')),
  beside({ content: [png] }, png),
  beside({ a: 1 }, text('')),
];

const tools = {
  ...Object.fromEntries(MIRRORS.map((tool, index) => [`mirror${index}`, tool])),
  partial: beside({ rows: [1] }, text('{"rows":[1]}'), text('Only the first page'), png),
  differs: beside({ id: 1 }, text('{"id":2}')),
  count: beside(7, text('Counted roughly')),
  large: beside({ ok: true }, text('x'.repeat(200_000))),
  long: beside({ ok: true }, text('y'.repeat(50_000))),
  resources: raw({ content: [embeddedPng] }),
  fails: raw({ isError: true, content: [text('No'), embedded({ text: 'the log' }), embeddedPng] }),
  later: raw({ resultType: 'task', taskId: 'a' }),
  complete: raw({ resultType: 'complete', content: [text('done')] }),
};

test('content', async (t) => {
  const scratch = new Scratch(t);
  const file = JSON.stringify(scratch.write('files/a.txt', 'Dear Ann'));
  const mcpServers = {
    s: mockServer(scratch, { tools }).entry,
    files: referenceServer('filesystem', scratch.path('files')),
  };
  const config = { mcpServers, caps: { maxOutputBytes: 100_000 } };
  const { execute } = await connect(t, scratch, { config });
  const shown = async (code) => allText(await execute(code));

  await t.test('that only repeats the data is not kept', async () => {
    const calls = [...MIRRORS.keys()].map((index) => `s.mirror${index}()`);
    const code = `const all = await Promise.all([${calls}, files.read_text_file({ path: ${file} })]);
      return all.flatMap((result, index) => '$content' in result ? index : [])`;
    assert.equal(await shown(code), '[]');
  });

  await t.test('beside the data is $content, which is not enumerable', async () => {
    const code = 'const r = await s.partial(); return [r, r.$content.map((b) => b.text ?? b.type)]';
    assert.equal(await shown(code), '[{"rows":[1]},["Only the first page","image"]]');
    assert.equal(await shown('(await s.differs()).$content[0].text'), '{"id":2}');
  });

  await t.test('that the program did not read is shown, once', async () => {
    const reply = await execute('await s.partial(); return (await s.partial()).rows');
    assert.equal(reply.content[0].text, '[1]');
    assert.match(reply.content[1].text, /^s\.partial also sent .*:\nOnly the first page\n[^\n]*$/);
    assert.deepEqual(imagesIn(reply), [png]);
    assert.match(await shown('s.count()'), /^7\n.*\nCounted roughly$/);
    assert.match(await shown('await s.partial(); throw 1'), /Only the first page/);
  });

  await t.test('that is too large is cut, and does not fail the call', async () => {
    assert.match(await shown('s.large()'), /^\{"ok":true\}\n.*\n\[left out: .*maxOutputBytes\]$/);
    const whole = await shown('await s.long(); console.log("z".repeat(30000)); "v".repeat(30000)');
    assert.ok(whole.length <= 24_000 && /v{9000}[^]*y{3000}[^]*z{3000}/.test(whole));
  });

  await t.test('of embedded resources counts, also in an error', async () => {
    assert.deepEqual(imagesIn(await execute('s.resources()')), [png]);
    const failed = await execute('await s.fails()');
    assert.match(failed.content[0].text, /^ToolError: No\nthe log\n/);
    assert.deepEqual(imagesIn(failed), [png]);
    assert.equal(await shown('s.fails().catch((e) => e.$content[0].resource.uri)'), 'file:///a');
  });

  await t.test('of an image is sent only as a type that clients take', async () => {
    const returning = (block) => execute(`return [${JSON.stringify(block)}]`);
    const svg = await returning(image('image/svg+xml', '<svg/>'));
    assert.deepEqual([imagesIn(svg), JSON.parse(allText(svg))[0].data], [[], '<svg/>']);
    const tiff = await returning(image('image/tiff', 'II*\0'));
    assert.deepEqual(imagesIn(tiff), []);
    assert.match(allText(tiff), /left out: clients take only PNG/);
    for (const stated of ['image/jpg', 'image/png', 'IMAGE/JPEG; q=1']) {
      const reply = await returning(image(stated, '\xFF\xD8\xFF\xE0'));
      assert.equal(imagesIn(reply)[0].mimeType, 'image/jpeg');
    }
  });

  await t.test('never holds half a surrogate pair', async () => {
    for (const use of ['return half', 'console.log(half)', 'throw new Error(half)']) {
      const whole = await shown(`const half = "a🙂".slice(0, 2); ${use}`);
      assert.ok(whole.isWellFormed() && whole.includes('a\uFFFD'), use);
    }
  });

  await t.test('of an unknown resultType is an error', async () => {
    assert.match(await shown('s.later()'), /^ServerError: .*does not know the resultType "task"/);
    assert.equal(await shown('s.complete()'), 'done');
  });

  await t.test('names the work that was dropped', async () => {
    const whole = await shown('setTimeout(() => s.count(), 9000); return "saved"');
    assert.match(whole, /^saved\nDropped when .*:\n- a timer of 9000 ms, which had not fired$/);
  });
});

test('the command line names what was dropped or unread, and the store keeps it', async (t) => {
  const scratch = new Scratch(t);
  const write = { ...tools.partial, annotations: { destructiveHint: true } };
  const mcpServers = { s: mockServer(scratch, { tools: { write } }).entry };
  const flags = ['--config', scratch.write('hutch.json', { mcpServers }), '--approve', 'all'];
  const code = 'await s.write(); setTimeout(() => {}, 9000); return 1';
  const { stdout, stderr } = await scratch.exec(['run', ...flags, '-e', code]);
  assert.equal(stdout, '1\n');
  assert.match(stderr, /hutch: dropped: a timer of 9000 ms.*\nhutch: .*\$content of s\.write/);

  const { runId, dropped, unread } = await scratch.run(code, { flags });
  assert.deepEqual(unread, [{ fn: 's.write', content: [text('Only the first page'), png] }]);
  const stored = JSON.parse((await scratch.exec(['show', '--json', runId])).stdout);
  assert.deepEqual([stored.dropped, stored.unread, stored.value], [dropped, unread, 1]);
  assert.match((await scratch.exec(['show', runId])).stdout, /Dropped:\n +\| a timer of 9000 ms/);
});
