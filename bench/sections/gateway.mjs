// `hutch mcp` with 5 tools and with 5,000, as the official client sees it.
import assert from 'node:assert/strict';

import { connect } from '../../tests/gateway/client.mjs';
import { Scratch } from '../../tests/support/hutch.mjs';
import { mockServer } from '../../tests/support/servers.mjs';
import { measureLatency } from '../support/measure.mjs';
import { median, percentile, printTable } from '../support/report.mjs';

const RUNS = 300;
const ROUNDS = 10;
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

async function open(owner, servers, toolsEach) {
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
  return { gateway, label: `${(servers * toolsEach).toLocaleString('en-US')} on ${servers}` };
}

async function measureSearch({ gateway, label }) {
  const listing = JSON.stringify(await gateway.client.listTools());
  let asked = 0;
  const search = async () => assert.match(await gateway.search(queries[asked++ % 3]), /Promise</);
  const [first] = await measureLatency(search, 1);
  const times = await measureLatency(search, RUNS);
  const bytes = Buffer.byteLength(listing).toLocaleString('en-US');
  return [label, bytes, first, median(times), percentile(times, 0.99)];
}

/** The gateways take turns, so that a drift in the machine's speed hits them alike. */
async function measureJobs(gateways) {
  const samples = gateways.map(() => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, { gateway }] of gateways.entries()) {
      const job = async () =>
        assert.equal((await gateway.execute(SMALL_JOB)).content[0].text, '[1,3]');
      samples[index].push(...(await measureLatency(job, RUNS / ROUNDS)));
    }
  }
  return samples.map(median);
}

export default async function () {
  const endings = [];
  const owner = { after: (end) => endings.unshift(end) };
  try {
    const gateways = [await open(owner, 1, 5), await open(owner, 50, 100)];
    const searches = [await measureSearch(gateways[0]), await measureSearch(gateways[1])];
    const jobs = await measureJobs(gateways);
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
      searches.map((row, index) => [...row, jobs[index]]),
    );
  } finally {
    for (const end of endings) await end();
  }
}
