// The reference "everything" server gives the official client the same through hutch as directly.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

import { Scratch } from '../support/hutch.mjs';
import { mockServer, nodeServer, referenceServer } from '../support/servers.mjs';
import { allText, connect, makeClient } from './client.mjs';

const everything = referenceServer('everything');
const handlers = {
  offers: { elicitation: { form: {}, url: {} } },
  onElicit: ({ mode }) => ({
    action: 'accept',
    content: mode === 'url' ? undefined : { name: 'Ada', interpretation: 'historical' },
  }),
  onSample: () => ({ role: 'assistant', model: 'm', content: { type: 'text', text: 'Sampled' } }),
  roots: () => [{ uri: 'file:///srv/project', name: 'project' }],
};

/** Each tool's arguments, and something that its result holds. */
const TOOLS = {
  echo: [{ message: 'hi' }, /Echo: hi/],
  'get-annotated-message': [{ messageType: 'success' }, /successfully/],
  'get-env': [{}, /PATH/],
  'get-resource-links': [{ count: 2 }, /resource_link/],
  'get-resource-reference': [{}, /Resource 1/],
  'get-structured-content': [{ location: 'Chicago' }, /temperature/],
  'get-sum': [{ a: 1, b: 2 }, /is 3/],
  'get-tiny-image': [{}, /image\/png/],
  'gzip-file-as-resource': [{ data: 'data:text/plain,hello' }, /application\/gzip/],
  'toggle-simulated-logging': [{}, /Started/],
  'toggle-subscriber-updates': [{}, /Started/],
  'trigger-long-running-operation': [{ duration: 0.1, steps: 1 }, /completed/],
  'get-roots-list': [{}, /file:\/\/\/srv\/project/],
  'trigger-elicitation-request': [{}, /Ada/],
  'trigger-url-elicitation': [{ url: 'https://example.invalid/' }, /User completed/],
  'trigger-sampling-request': [{ prompt: 'hi' }, /Sampled/],
  'simulate-research-query': [{ topic: 'x', ambiguous: true }, /Report: x \(historical\)/],
};
const PROMPTS = {
  'simple-prompt': {},
  'args-prompt': { city: 'Oslo' },
  'completable-prompt': { department: 'Sales', name: 'Eve' },
  'resource-prompt': { resourceType: 'Text', resourceId: '1' },
};

async function connectDirectly(t, offers) {
  const client = makeClient('v1', { ...handlers, offers: { ...handlers.offers, ...offers } });
  t.after(() => client.close());
  await client.connect(new StdioClientTransport({ ...everything, stderr: 'ignore' }));
  return client;
}

const toolsOf = async (client) => (await client.listTools()).tools;
const withoutTime = (value) => JSON.stringify(value).replace(/created at [^"]*/, '');

for (const kind of ['v1', 'modern'])
  test(`each tool, each prompt and the resources work (${kind})`, async (t) => {
    const config = { mcpServers: { e: everything }, approval: { allow: ['e.*'] } };
    const [direct, gateway] = await Promise.all([
      connectDirectly(t),
      connect(t, new Scratch(t), { kind, config, ...handlers }),
    ]);
    const value = async (code) => JSON.parse((await gateway.execute(code)).content[0].text);

    const names = (await toolsOf(direct)).map(({ name }) => name);
    assert.deepEqual(names, Object.keys(TOOLS));
    const idents = names.map((name) => name.replaceAll('-', '_'));
    assert.deepEqual(await value('Object.keys(e)'), idents);
    for (const [name, [input, expected]] of Object.entries(TOOLS)) {
      const reply = await gateway.execute(`e['${name}'](${JSON.stringify(input)})`);
      assert.ok(!reply.isError, allText(reply));
      assert.match(allText(reply), expected);
    }

    const required = 'e.trigger_url_elicitation({ url: "https://a.invalid/", errorPath: true })';
    assert.match(allText(await gateway.execute(required)), /asks the user to open https:\S+ first/);
    assert.match(await gateway.search('*'), /Everything Reference Server/);

    const { prompts } = await direct.listPrompts();
    assert.deepEqual(
      (await gateway.client.listPrompts()).prompts,
      prompts.map((prompt) => ({ ...prompt, name: `e.${prompt.name}` })),
    );
    for (const { name } of prompts) {
      const got = await gateway.client.getPrompt({ name: `e.${name}`, arguments: PROMPTS[name] });
      const wanted = await direct.getPrompt({ name, arguments: PROMPTS[name] });
      assert.equal(withoutTime(got.messages), withoutTime(wanted.messages));
    }
    await assert.rejects(gateway.client.getPrompt({ name: 'e.none' }), { code: -32602 });
    await assert.rejects(gateway.client.getPrompt({ name: 'simple-prompt' }), /Unknown prompt/);

    const listed = await value('hutch.resources("e")');
    const [first] = (await direct.listResources()).resources;
    assert.deepEqual(listed[0], first);
    const { resourceTemplates } = await direct.listResourceTemplates();
    assert.deepEqual(listed.slice(-resourceTemplates.length), resourceTemplates);
    assert.deepEqual(await value(`[await hutch.read("e", "${first.uri}")]`), [
      (await direct.readResource(first)).contents[0].text,
    ]);
    const unzipped = await value(`
      const [link] = await e.gzip_file_as_resource({ data: 'data:text/plain,hello' });
      const bytes = await hutch.read('e', link);
      return [bytes.constructor.name, require('node:zlib').gunzipSync(bytes).toString()];`);
    assert.deepEqual(unzipped, ['Uint8Array', 'hello']);
  });

test('direct tools are listed and answer as they are', async (t) => {
  const offers = { tasks: { requests: { sampling: { createMessage: {} } } } };
  const config = { mcpServers: { e: everything }, approval: { allow: ['e.*'] }, direct: ['e.*'] };
  const [direct, gateway] = await Promise.all([
    connectDirectly(t, offers),
    connect(t, new Scratch(t), { config, ...handlers, offers: { ...handlers.offers, ...offers } }),
  ]);
  await gateway.execute('Object.keys(e)');
  const wanted = await toolsOf(direct);
  for (const tool of wanted) delete tool.execution;
  assert.ok(wanted.some(({ name }) => name === 'trigger-sampling-request-async'));
  assert.deepEqual((await toolsOf(gateway.client)).slice(3), wanted);
  for (const name of ['get-annotated-message', 'get-structured-content', 'get-tiny-image']) {
    const params = { name, arguments: TOOLS[name][0] };
    assert.deepEqual(await gateway.client.callTool(params), await direct.callTool(params));
  }
});

for (const kind of ['v1', 'modern'])
  test(`direct tools and prompts obey the policy (${kind})`, async (t) => {
    const scratch = new Scratch(t);
    const failure = { content: [{ type: 'text', text: 'no' }], isError: true };
    const tools = { search: {}, get: {}, secret: {}, other: {} };
    const a = mockServer(scratch, {
      tools: {
        ...tools,
        wipe: { annotations: {}, reply: 'wiped' },
        fail: { raw: JSON.stringify(failure) },
      },
    });
    const asking = { ...nodeServer('tests/gateway/asking-server.mjs'), protocol: 'modern' };
    const config = {
      mcpServers: { a: a.entry, b: mockServer(scratch, { tools }).entry, c: asking, d: asking },
      direct: ['a.*', 'b.get', 'c.ask_form'],
      approval: { deny: ['a.secret', 'd.*'] },
    };
    const actions = ['decline', 'accept', 'decline'];
    const onElicit = () => ({ action: actions.shift() });
    const gateway = await connect(t, scratch, { kind, config, onElicit });
    await gateway.execute('for (const name in sdk) Object.keys(sdk[name])');
    assert.deepEqual(
      (await toolsOf(gateway.client)).slice(3).map(({ name }) => name),
      ['a__search', 'a__get', 'other', 'wipe', 'fail', 'b__get', 'ask_form'],
    );
    for (const name of ['secret', 'get', 'b__other'])
      await assert.rejects(gateway.call(name, {}), /Unknown tool/);
    const { content, isError } = await gateway.call('fail', {});
    assert.deepEqual({ content, isError }, failure);
    assert.equal((await gateway.call('wipe', {})).isError, true);
    assert.equal(allText(await gateway.call('wipe', {})), '"wiped"');
    assert.equal(allText(await gateway.call('ask_form', {})), '{"form":{"action":"decline"}}');
    await gateway.call('a__search', { n: 1 });
    assert.deepEqual(
      a.received('tools/call').map(({ params }) => [params.name, params.arguments]),
      [
        ['fail', {}],
        ['wipe', {}],
        ['search', { n: 1 }],
      ],
    );

    const { prompts } = await gateway.client.listPrompts();
    assert.deepEqual(
      prompts.map(({ name }) => name),
      ['c.greet'],
    );
    assert.match(JSON.stringify(await gateway.client.getPrompt({ name: 'c.greet' })), /Greetings/);
    await assert.rejects(gateway.client.getPrompt({ name: 'd.greet' }), /Unknown prompt/);
  });
