// A data analyst's five turns in one session, under the default caps.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import Excel from 'exceljs';

import { allText, connect } from '../gateway/client.mjs';
import { isSanitized, Scratch } from '../support/hutch.mjs';
import { installedHere } from './support.mjs';

const REGIONS = ['north', 'south', 'east', 'west'];

/** Writes 20 MB, and returns the right answers. */
function writeSales(scratch) {
  const lines = ['id,day,region,product,units,cents,note'];
  const byRegion = Object.fromEntries(REGIONS.map((region) => [region, 0]));
  const byProduct = new Map();
  for (let id = 0, size = 0; size < 20e6; id++) {
    const [region, product] = [REGIONS[(id * 7) % 4], `product-${(id * id) % 211}`];
    const [units, cents] = [1 + (id % 9), 100 + ((id * 37) % 9000)];
    const day = new Date(Date.UTC(2024, 0, 1 + (id % 366))).toISOString().slice(0, 10);
    const note = `"Order ${id}, by ${id % 3 ? 'web' : 'phone'}"`;
    lines.push([id, day, region, product, units, cents, note].join());
    size += lines.at(-1).length + 1;
    byRegion[region] += units * cents;
    byProduct.set(product, (byProduct.get(product) ?? 0) + units);
  }
  scratch.write('work/sales.csv', lines.join('\n'));
  const best = [...byProduct].reduce((a, b) => (b[1] > a[1] ? b : a));
  return { count: lines.length - 1, byRegion, best };
}

test('a CSV is parsed once, outlives a kill, and ends as a workbook and a chart', async (t) => {
  const scratch = new Scratch(t);
  const { count, byRegion, best } = writeSales(scratch);
  const config = {
    packages: installedHere('papaparse', 'lodash', 'exceljs', 'echarts'),
    workspace: { root: 'work' },
    // With the engine's assertions on, each string is 16 bytes larger.
    ...(isSanitized() && { caps: { memoryMb: 320 } }),
  };
  let gateway = await connect(t, scratch, { config });
  async function turn(code) {
    let reply = await gateway.call('execute', { session: 'sales', code });
    // A loaded machine may need longer than a client is kept waiting.
    for (let slow; (slow = /^Run (\w+) is still running/.exec(allText(reply)));)
      reply = await gateway.resume(slow[1]);
    assert.ok(!reply.isError, allText(reply));
    return JSON.parse(reply.content[0].text);
  }

  const parse = `import fs from 'node:fs'; import Papa from 'papaparse'; import _ from 'lodash';
    const options = { header: true, dynamicTyping: { units: true, cents: true } };
    const rows = Papa.parse(fs.readFileSync('sales.csv', 'utf8'), options).data;
    return rows.length`;
  assert.equal(await turn(parse), count);
  // Nothing that follows can have come from reading the file again.
  fs.rmSync(scratch.path('work/sales.csv'));

  const group = `const revenue = _.mapValues(_.groupBy(rows, 'region'),
      (group) => _.sumBy(group, (row) => row.units * row.cents));
    return revenue`;
  assert.deepEqual(await turn(group), byRegion);

  const closed = new Promise((resolve) => (gateway.client.onclose = resolve));
  process.kill(gateway.client.transport.pid, 'SIGKILL');
  await closed;
  gateway = await connect(t, scratch, { config });

  const rank = `const units: [string, number][] = _(rows).groupBy('product')
      .map((group, product) => [product, _.sumBy(group, 'units')]).value();
    return _.maxBy(units, 1)`;
  assert.deepEqual(await turn(rank), best);

  await turn(`import { Workbook } from 'exceljs';
    const book = new Workbook();
    book.addWorksheet('Revenue').addRows(Object.entries(revenue));
    book.addWorksheet('Units').addRows(units);
    await book.xlsx.writeFile('report.xlsx');`);
  await turn(`import * as echarts from 'echarts';
    const chart = echarts.init(null, null, { renderer: 'svg', ssr: true, width: 600, height: 400 });
    chart.setOption({ animation: false, xAxis: { data: _.keys(revenue) }, yAxis: {},
      series: [{ type: 'bar', data: _.values(revenue), label: { show: true } }] });
    fs.writeFileSync('revenue.svg', chart.renderToSVGString());
    chart.dispose();`);

  const book = await new Excel.Workbook().xlsx.readFile(scratch.path('work/report.xlsx'));
  const cells = book.getWorksheet('Revenue').getSheetValues().slice(1);
  assert.deepEqual(Object.fromEntries(cells.map((row) => row.slice(1))), byRegion);
  const svg = fs.readFileSync(scratch.path('work/revenue.svg'), 'utf8');
  for (const label of Object.entries(byRegion).flat()) assert.ok(svg.includes(`>${label}<`), label);
});
