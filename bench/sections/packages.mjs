// What importing an npm package costs, beside the same import in a new Node process.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { createSandbox } from '../../sdk/dist/index.js';
import { built } from '../support/paths.mjs';
import { median, printTable } from '../support/report.mjs';

const NAMES =
  `papaparse lodash date-fns zod js-yaml cheerio marked exceljs jszip decimal.js d3-array
  echarts`.split(/\s+/);
const ROUNDS = 5;
const folder = fileURLToPath(new URL('../..', import.meta.url));

/** Each side times the import by its own clock, so the start of a process is in no figure. */
const timed = (name) =>
  `const start = performance.now(); await import('${name}'); const ms = performance.now() - start;`;

async function inSandbox(sandbox, name) {
  const result = await sandbox.run({ code: `${timed(name)} return ms` });
  assert.equal(result.status, 'ok', JSON.stringify(result.error));
  return result.value;
}

const numberFrom = (program, args) => Number(execFileSync(program, args, { cwd: folder }));

async function compare(sandbox, config, name) {
  const first = await inSandbox(sandbox, name);
  const [again, newHutch, newNode] = [[], [], []];
  for (let round = 0; round < ROUNDS; round++) {
    again.push(await inSandbox(sandbox, name));
    newHutch.push(
      numberFrom(built('hutch'), ['run', '--config', config, '-e', `${timed(name)} return ms`]),
    );
    newNode.push(
      numberFrom(process.execPath, ['--input-type=module', '-e', `${timed(name)} console.log(ms)`]),
    );
  }
  return [name, first, ...[again, newHutch, newNode].map(median)];
}

export default async function () {
  const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'hutch-bench-'));
  const environment = process.env;
  process.env = { ...environment, XDG_CACHE_HOME: scratch, XDG_STATE_HOME: scratch };
  const configFile = path.join(scratch, 'hutch.json');
  fs.writeFileSync(configFile, JSON.stringify({ packages: { names: NAMES, folder } }));
  const sandbox = await createSandbox({ program: built('hutch'), configFile });
  try {
    const rows = [];
    for (const name of NAMES) rows.push(await compare(sandbox, configFile, name));
    const header = ['', 'first ever', 'a later run', 'a new hutch process', 'a new Node process'];
    printTable('Importing a package, in ms', header, rows);
  } finally {
    await sandbox.dispose();
    process.env = environment;
    fs.rmSync(scratch, { recursive: true });
  }
}
