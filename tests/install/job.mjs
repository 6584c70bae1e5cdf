// The main job: a real MCP client has the gateway add up files that the reference server reads.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';

function totalsByRegion(folder) {
  const totals = {};
  for (const name of fs.readdirSync(folder).sort()) {
    const [, ...rows] = fs.readFileSync(`${folder}/${name}`, 'utf8').trim().split('\n');
    for (const [region, , amount] of rows.map((row) => row.split(','))) {
      totals[region] = (totals[region] ?? 0) + Number(amount);
    }
  }
  return totals;
}

/** `launch` starts the gateway, and `home` is where `addJob` put the program and its data. */
export async function checkMainJob(launch, home) {
  const client = new Client({ name: 'install-test', version: '1' });
  await client.connect(new StdioClientTransport(launch));
  const call = async (name, input) => {
    const { content, isError } = await client.callTool({ name, arguments: input });
    assert.ok(!isError, content[0].text);
    return content[0].text;
  };
  try {
    const code = fs.readFileSync(`${home}/report.js`, 'utf8');
    assert.deepEqual(JSON.parse(await call('execute', { code })), totalsByRegion(`${home}/data`));
    assert.match(await call('search', { query: 'read a text file' }), /read_text_file/);
  } finally {
    await client.close();
  }
}
