// What `execute` tells a model.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { eventually, Scratch } from '../support/hutch.mjs';
import { mockServer } from '../support/servers.mjs';
import { allText, connect } from './client.mjs';

test('replies', async (t) => {
  const scratch = new Scratch(t);
  const tools = {
    send_mail: {},
    peek: { annotations: { readOnlyHint: true } },
    hang: { never: true },
  };
  const config = {
    mcpServers: { s: mockServer(scratch, { tools }).entry },
    caps: { busyMs: 1000 },
  };
  const gateway = await connect(t, scratch, { config });
  const first = async (code) => (await gateway.execute(code)).content[0].text;

  await t.test('a string is as it is, and anything else is compact JSON', async () => {
    assert.equal(await first('return "a \\"b\\"\\n\\0"'), 'a "b"\n\0');
    assert.equal(await first('return "🙂".slice(0, 1)'), '\ufffd');
    assert.equal(
      await first('return { n: 2n ** 64n, list: [1] }'),
      '{"n":18446744073709551616,"list":[1]}',
    );
    assert.equal(await first('return ""'), '');
    assert.equal(await first('let nothing;'), 'null');
  });

  await t.test('a failure gives the message, the line and what had happened', async () => {
    const reply = await gateway.execute(`await s.peek(); await s.send_mail({ to: 'ada' });
      s.hang(); await s.peek(); console.log('so far');
      throw new RangeError('too far')`);
    assert.equal(reply.isError, true);
    assert.match(reply.content[0].text, /^RangeError: too far\nAt line 3/);
    assert.match(reply.content[0].text, /taken effect:\n- s.send_mail\(\{"to":"ada"\}\)\n\n/);
    assert.match(reply.content[0].text, /may have taken effect:\n- s.hang\(\)/);
    assert.equal(reply.content[1].text, 'Logs:\nso far');
  });

  await t.test('a limit is named', async () => {
    const reply = await gateway.execute('for (;;);');
    assert.equal(reply.isError, true);
    assert.match(allText(reply), /busy limit/);
  });

  await t.test('a long reply is cut, keeps its shape and says so', async () => {
    const cut = async (code) => {
      const reply = await gateway.execute(code);
      assert.ok(allText(reply).length <= 24000, `${allText(reply).length} characters`);
      assert.match(allText(reply), /truncated/);
      return reply.content.map((block) => block.text);
    };
    const [rows] = await cut(
      'return { rows: Array.from({ length: 5e4 }, (_, id) => ({ id })), n: 5 }',
    );
    assert.deepEqual(JSON.parse(rows).rows[1000], { id: 1000 });
    assert.equal(JSON.parse(rows).n, 5);

    const [value, logs] = await cut(
      'console.log("x".repeat(1e5)); return { t: "🙂\\n".repeat(1e6) }',
    );
    assert.ok(JSON.parse(value).t.startsWith('🙂\n'.repeat(4000)));
    assert.ok(logs.startsWith(`Logs:\n${'x'.repeat(3000)}`));

    await cut('return "z".repeat(2e6)');
    await cut(`for (let i = 0; i < 300; i++) await s.send_mail({ body: 'b'.repeat(999) });
      console.log('x'.repeat(1e5)); throw new Error('e'.repeat(1e5))`);
    assert.equal(await first('return "語".repeat(23000)'), '語'.repeat(23000));
  });

  await t.test('images and audio stay blocks, wherever they are', async () => {
    const image = { type: 'image', data: 'AAEC', mimeType: 'image/png' };
    const audio = { type: 'audio', data: 'AwQF', mimeType: 'audio/wav' };
    const broken = { ...image, data: 'not base64!' };
    const reply = await gateway.execute(
      `return ${JSON.stringify({ image, more: [audio, broken] })}`,
    );
    assert.deepEqual(reply.content.slice(1), [image, audio]);
    assert.deepEqual(JSON.parse(reply.content[0].text), {
      image: { ...image, data: '[attachment 1]' },
      more: [{ ...audio, data: '[attachment 2]' }, broken],
    });

    const many = await gateway.execute(`return Array(30).fill(${JSON.stringify(image)})`);
    assert.equal(many.content.length, 21);
    assert.match(JSON.parse(many.content[0].text)[20].data, /left out/);
  });

  await t.test('bad arguments are results that a model can read', async () => {
    for (const [name, input, message] of [
      ['execute', undefined, /"code" is missing: it must be a string/],
      ['execute', { code: '1', retryOf: 5 }, /"retryOf"/],
      ['search', { query: ['x'] }, /`query` must be a string/],
      ['search', { query: 'x', limit: 0 }, /`limit`/],
      ['resume', {}, /"runId"/],
    ]) {
      const reply = await gateway.call(name, input);
      assert.equal(reply.isError, true);
      assert.match(allText(reply), message);
    }
    await assert.rejects(gateway.call('approve', {}), { code: -32602 });
  });
});

test('a run that spins holds up no other', async (t) => {
  const scratch = new Scratch(t);
  const mock = mockServer(scratch, { tools: { begun: {} } });
  const config = { mcpServers: { s: mock.entry }, caps: { busyMs: 60_000 } };
  const gateway = await connect(t, scratch, { config });
  const abort = new AbortController();
  const busy = gateway.execute('await s.begun(); for (;;);', { signal: abort.signal });
  await eventually(() => mock.received('tools/call').length);
  const other = gateway.execute('await s.begun(); return 7');
  assert.equal(allText(await Promise.race([busy, other])), '7');
  abort.abort();
  await assert.rejects(busy);
});
