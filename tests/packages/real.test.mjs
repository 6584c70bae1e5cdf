// Everyday packages, as npm installs them. Each job must give in hutch what it gives in Node.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { Scratch } from '../support/hutch.mjs';
import { installedHere, openWithOwnCache } from './support.mjs';

const JOBS = {
  async papaparse({ default: Papa }) {
    const options = { header: true, dynamicTyping: true };
    const { data } = Papa.parse('name,n\n"Lovelace, ""Ada""",36\nÉmile,7', options);
    return [data, Papa.unparse(data, { delimiter: ';' })];
  },
  async lodash({ default: _ }) {
    const rows = _.times(9, (n) => ({ n, kind: n % 3 }));
    const sums = _(rows)
      .groupBy('kind')
      .mapValues((group) => _.sumBy(group, 'n'));
    return [
      sums.value(),
      _.template('<%- a %>')({ a: '<b>' }),
      _.cloneDeep(new Map([[1, 2]])).size,
    ];
  },
  async 'lodash/fp.js'({ default: fp }) {
    return fp.flow(fp.map('n'), fp.sortBy(fp.identity))([{ n: 2 }, { n: 1 }]);
  },
  async 'date-fns'({ addBusinessDays, differenceInCalendarDays, format, parseISO }) {
    const { de } = await import('date-fns/locale/de');
    const [start, end] = [parseISO('2024-02-23'), addBusinessDays(parseISO('2024-02-23'), 5)];
    return [format(end, 'PPPP', { locale: de }), differenceInCalendarDays(end, start)];
  },
  async zod({ z }) {
    const schema = z.object({ mail: z.email(), age: z.coerce.number().int().min(18) });
    const { issues } = schema.safeParse({ mail: 'no', age: '7' }).error;
    return [issues, schema.parse({ mail: 'a@example.com', age: '30' }), z.toJSONSchema(schema)];
  },
  async 'js-yaml'({ dump, load }) {
    const value = load('base: &b {a: 1}\nlist:\n  - *b\n  - |\n    two\n    lines\n');
    return [value, dump(value)];
  },
  async cheerio({ load }) {
    const $ = load('<table><tr><td class=n>1 &amp; 2<td><a href="/x">x</a></table>');
    $('a').attr('rel', 'next');
    return [$('td.n').text(), $('tr > td:last-child').html(), $.html()];
  },
  async marked({ marked }) {
    return marked.parse('# Title\n\n| a | b |\n|---|---|\n| *1* | `2` |\n\n- [x] done');
  },
  async exceljs({ default: Excel }) {
    const book = new Excel.Workbook();
    book.addWorksheet('Sales').addRows([['tea', 3, { formula: 'B1*2', result: 6 }]]);
    const again = await new Excel.Workbook().xlsx.load(await book.xlsx.writeBuffer());
    return again.getWorksheet('Sales').getRow(1).values.slice(1);
  },
  async jszip({ default: JSZip }) {
    const zip = new JSZip().file('a/b.txt', 'é'.repeat(999), { date: new Date(2020, 1, 2) });
    const bytes = await zip.generateAsync({ type: 'uint8array', compression: 'DEFLATE' });
    return [bytes.length, await (await JSZip.loadAsync(bytes)).file('a/b.txt').async('string')];
  },
  async 'decimal.js'({ Decimal }) {
    return [new Decimal(0.1).plus(0.2), new Decimal(2).sqrt(), Decimal.pow(7, 40)].map(String);
  },
  async 'd3-array'({ bin, quantile, range, rollups, sum }) {
    const values = range(1, 100, 7);
    const bins = bin().thresholds(4)(values);
    return [quantile(values, 0.9), rollups(values, sum, (n) => n % 3), bins.map((b) => b.length)];
  },
  async echarts({ init }) {
    const chart = init(null, null, { renderer: 'svg', ssr: true, width: 400, height: 300 });
    chart.setOption({
      animation: false,
      xAxis: { data: ['tea', 'rye'] },
      yAxis: {},
      series: [{ type: 'bar', data: [3, 5] }],
    });
    const svg = chart.renderToSVGString();
    chart.dispose();
    return svg;
  },
};

const NAMES = Object.keys(JOBS).filter((name) => !name.includes('/'));

test('real packages', async (t) => {
  const scratch = new Scratch(t);
  const work = scratch.path('work');
  fs.mkdirSync(work);
  const options = { packages: installedHere(...NAMES), workspace: { root: work } };
  const sandbox = await openWithOwnCache(t, scratch, options);
  async function valueOf(code) {
    const result = await sandbox.run({ code });
    assert.equal(result.status, 'ok', JSON.stringify(result.error));
    return result.value;
  }

  for (const [name, job] of Object.entries(JOBS)) {
    await t.test(name, async () => {
      const code = `import * as all from '${name}'; return Object.values({ ${job} })[0](all)`;
      assert.deepEqual(
        await valueOf(code),
        JSON.parse(JSON.stringify(await job(await import(name)))),
      );
    });
  }

  await t.test('each can be required', async () => {
    const kinds = await valueOf(
      `return ${JSON.stringify(NAMES)}.map((name) => Object.keys(require(name)).length > 0)`,
    );
    assert.deepEqual(
      kinds,
      NAMES.map(() => true),
    );
  });

  await t.test('CommonJS has named exports', async () => {
    const code = `import { chunk } from 'lodash'; import { parse } from 'papaparse';
      import { Workbook } from 'exceljs'; import map from 'lodash/map';
      return [chunk([1, 2, 3], 2), parse('a,b').data, typeof Workbook, map([1], String)]`;
    assert.deepEqual(await valueOf(code), [[[1, 2], [3]], [['a', 'b']], 'function', ['1']]);
  });

  await t.test("they use the workspace's files and streams", async () => {
    fs.writeFileSync(`${work}/in.csv`, 'tea,3\nrye,5');
    const code = `import fs from 'node:fs'; import Papa from 'papaparse'; import Excel from 'exceljs';
      const rows = await fs.createReadStream('in.csv').pipe(Papa.parse(Papa.NODE_STREAM_INPUT)).toArray();
      const book = new Excel.Workbook();
      book.addWorksheet('Rows').addRows(rows);
      await book.xlsx.writeFile('out.xlsx');
      return (await new Excel.Workbook().xlsx.readFile('out.xlsx')).getWorksheet('Rows').getCell('A2').value;`;
    assert.equal(await valueOf(code), 'rye');
  });

  await t.test("exceljs's streaming reader gets every part of a workbook", async () => {
    const code = `import Excel from 'exceljs';
      const { WorkbookReader, WorkbookWriter } = Excel.stream.xlsx;
      const writer = new WorkbookWriter({ filename: 'long.xlsx', useSharedStrings: true });
      const sheet = writer.addWorksheet('Rows');
      for (let n = 1; n <= 2000; n++) sheet.addRow([n, 'row ' + n]).commit();
      await writer.commit();
      const short = new Excel.Workbook();
      short.addWorksheet('Rows').addRow([1, 'tea']);
      await short.xlsx.writeFile('short.xlsx');
      const last = {};
      for (const file of ['long.xlsx', 'short.xlsx'])
        for await (const rows of new WorkbookReader(file, {}))
          for await (const row of rows) last[file] = row.values.slice(1);
      return last;`;
    const last = { 'long.xlsx': [2000, 'row 2000'], 'short.xlsx': [1, 'tea'] };
    assert.deepEqual(await valueOf(code), last);
  });
});
