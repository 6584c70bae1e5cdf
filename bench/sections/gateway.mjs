// `hutch mcp` with 5 tools and with 5,000, as the official client sees it.
import assert from 'node:assert/strict';

import { connect } from '../../tests/gateway/client.mjs';
import { Scratch } from '../../tests/support/hutch.mjs';
import { mockServer } from '../../tests/support/servers.mjs';
import { measureLatency } from '../support/measure.mjs';
import { median, percentile, printTable } from '../support/report.mjs';

const RUNS = 300;
const verbs = 'list get create update delete search archive export merge assign'.split(' ');
const nouns = 'orders invoices customers tickets files users teams events comments labels'.split(
  ' ',
);
const queries = [
  'find the open invoices of a customer',
  'assign a ticket to someone on the support team',
  'remove old comments',
];
const rows = [1, 2, 3, 4].map((id) => ({ id, status: id % 2 ? 'open' : 'closed' }));
const SMALL_JOB = `const rows = await s0.list_orders({ limit: 4 });
  return rows.filter((row) => row.status === 'open').map((row) => row.id);`;

/** Few words, so that each word of a query is in thousands of tools: a hard case for the index. */
function makeTool(index) {
  const [verb, noun] = [verbs[index % 10], nouns[Math.floor(index / 10)]];
  const property = (other) => [
    `${other}Id`,
    { type: 'string', description: `Only the ${noun} of these ${other}.` },
  ];
  const tool = {
    description: `Will ${verb} the ${noun} of an account. Open and old ones come first, in pages.`,
    inputSchema: {
      type: 'object',
      properties: Object.fromEntries(nouns.slice(index % 7).map(property)),
    },
    annotations: { readOnlyHint: true },
    reply: rows,
  };
  return [`${verb}_${noun}`, tool];
}

async function measure(servers, toolsEach) {
  const endings = [];
  const owner = { after: (end) => endings.unshift(end) };
  try {
    const scratch = new Scratch(owner);
    const tools = Object.fromEntries(
      Array.from({ length: toolsEach }, (_, index) => makeTool(index)),
    );
    const mocks = Array.from({ length: servers }, () => mockServer(scratch, { tools }));
    const mcpServers = Object.fromEntries(mocks.map((mock, index) => [`s${index}`, mock.entry]));
    const gateway = await connect(owner, scratch, { config: { mcpServers } });
    const counted = await gateway.execute('return Object.values(sdk).flatMap(Object.keys).length');
    assert.equal(Number(counted.content[0].text), servers * toolsEach);
    // The mock reads its spec for each call, which would make the larger one slower.
    mocks[0].become({ tools: { list_orders: { reply: rows } } });

    const listing = JSON.stringify(await gateway.client.listTools());
    let asked = 0;
    const search = async () => assert.match(await gateway.search(queries[asked++ % 3]), /Promise</);
    const job = async () =>
      assert.equal((await gateway.execute(SMALL_JOB)).content[0].text, '[1,3]');
    const [firstSearch] = await measureLatency(search, 1);
    const searches = await measureLatency(search, RUNS);
    return [
      `${(servers * toolsEach).toLocaleString('en-US')} on ${servers}`,
      Buffer.byteLength(listing).toLocaleString('en-US'),
      firstSearch,
      median(searches),
      percentile(searches, 0.99),
      median(await measureLatency(job, RUNS)),
    ];
  } finally {
    for (const end of endings) await end();
  }
}

export default async function () {
  printTable(
    'The gateway, by size of catalog (ms)',
    [
      'Tools on servers',
      'tools/list, bytes',
      'First search',
      'Search p50',
      'Search p99',
      'Small job p50',
    ],
    [await measure(1, 5), await measure(50, 100)],
  );
}
