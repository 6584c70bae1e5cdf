// The official clients, in both eras, with the reference servers behind the gateway.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { eventually, Scratch } from '../support/hutch.mjs';
import { mockServer, referenceServer } from '../support/servers.mjs';
import { allText, connect, kinds } from './client.mjs';

for (const kind of kinds) {
  test(`${kind}: one program combines two real servers`, async (t) => {
    const scratch = new Scratch(t);
    const people = scratch.write('data/people.csv', 'Ada,engineer\nGrace,admiral\n');
    const mcpServers = {
      files: referenceServer('filesystem', scratch.path('data')),
      memory: { ...referenceServer('memory'), env: { MEMORY_FILE_PATH: scratch.path('graph') } },
      everything: referenceServer('everything'),
    };
    const gateway = await connect(t, scratch, { kind, config: { mcpServers } });

    const reply = await gateway.execute(`
      const { content } = await sdk.files.read_text_file({ path: ${JSON.stringify(people)} });
      const entities = content.trim().split('\\n').map((line) => line.split(','))
        .map(([name, entityType]) => ({ name, entityType, observations: [] }));
      await sdk.memory.create_entities({ entities });
      console.warn('stored', entities.length);
      return (await sdk.memory.search_nodes({ query: 'admiral' })).entities.map((e) => e.name);`);
    assert.deepEqual(reply.content, [
      { type: 'text', text: '["Grace"]' },
      { type: 'text', text: 'Logs:\n[warn] stored 2' },
    ]);

    const picture = await gateway.execute('return await everything.get_tiny_image()');
    const image = picture.content.find((block) => block.type === 'image');
    assert.equal(Buffer.from(image.data, 'base64').toString('latin1', 1, 4), 'PNG');
    assert.ok(!allText(picture).includes(image.data));

    const listing = await gateway.client.listTools();
    assert.deepEqual(
      listing.tools.map((tool) => tool.name),
      ['search', 'execute', 'resume'],
    );
    assert.ok(JSON.stringify(listing).length < 6000);
    assert.match(await gateway.search('add two numbers', 1), /get_sum\(input: \{[^}]*a: number/);

    const heard = [];
    // The clients drop progress that they read together with the result, so the program waits.
    const folder = JSON.stringify(scratch.path('data'));
    await gateway.execute(
      `await everything.trigger_long_running_operation({ duration: 0.2, steps: 2 });
       await everything.trigger_long_running_operation({ duration: 0.2, steps: 2 });
       while (!(await files.list_directory({ path: ${folder} })).content.includes('heard'))
         await new Promise((done) => setTimeout(done, 50));`,
      { onprogress: (progress) => heard.push(progress) === 3 && scratch.write('data/heard', '') },
    );
    assert.ok(heard.some(({ progress, total }) => progress === 1 && total === 2));
    assert.ok(heard.length >= 3 && heard.every((p, i) => !i || p.progress > heard[i - 1].progress));
  });

  test(`${kind}: a cancel reaches the server, and a change of tools the client`, async (t) => {
    const scratch = new Scratch(t);
    const tools = { hang: { never: true }, grow: { change: { tools: { newcomer: {} } } } };
    const mock = mockServer(scratch, { tools });
    let changes = 0;
    const config = { mcpServers: { s: mock.entry } };
    const gateway = await connect(t, scratch, { kind, config, onToolsChanged: () => changes++ });

    const abort = new AbortController();
    const hanging = gateway.execute('await s.hang()', { signal: abort.signal });
    await eventually(() => mock.received('tools/call').length);
    abort.abort();
    await assert.rejects(hanging);
    await eventually(() => mock.received('notifications/cancelled').length);

    assert.match(JSON.stringify(await gateway.client.listTools()), /grow/);
    const before = changes;
    await gateway.execute('await s.grow()');
    await eventually(() => changes > before);
    await eventually(async () => /newcomer/.test(JSON.stringify(await gateway.client.listTools())));
  });
}
