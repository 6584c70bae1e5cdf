// Search over several servers at once, and the index of namespaces.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Scratch } from '../support/hutch.mjs';
import { mockServer, nodeServer, referenceServer } from '../support/servers.mjs';

test('a task finds its server by name, description and tools', async (t) => {
  const scratch = new Scratch(t);
  const instructions = '# Acme\n\nTracks parcels and their couriers. Ask for ids first.';
  const mcpServers = {
    files: referenceServer('filesystem', scratch.path('.')),
    memory: referenceServer('memory'),
    playwright: nodeServer('node_modules/@playwright/mcp/cli.js'),
    acme: mockServer(scratch, { instructions, tools: { lookup: {} } }).entry,
  };
  const code = `
    for (const name in sdk) Object.keys(sdk[name]);
    const names = (query) => hutch.search(query, '5').map(({ fn }) => fn);
    return {
      page: names('open a web page and read its content'),
      fact: names('remember a fact'),
      parcel: names('where is my parcel'),
      vague: hutch.describe('bake sourdough bread in a browser'),
      exact: hutch.describe('move a file'),
    };`;
  const found = await scratch.value(code, { config: { mcpServers } });
  assert.ok(found.page.includes('playwright.browser_navigate'), found.page.join());
  assert.equal(found.fact[0], 'memory.add_observations');
  assert.equal(found.parcel[0], 'acme.lookup');
  assert.match(found.vague, /closest namespaces:\n\/\/ playwright \(\d+\): .*browser_navigate/);
  assert.doesNotMatch(found.exact, /closest/);
});
