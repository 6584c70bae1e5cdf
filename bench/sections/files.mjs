// Reading 1,000 small files from a guest, beside Node's own fs/promises on the same files.
import assert from 'node:assert/strict';
import fs from 'node:fs/promises';
import os from 'node:os';
import path from 'node:path';
import { createSandbox } from '../../sdk/dist/index.js';
import { built } from '../support/paths.mjs';
import { median, printTable } from '../support/report.mjs';

const FILES = 1000;
const FILE_BYTES = 500;
const ROUNDS = 15;

/** Each is the body of an async function that has `fs` and the files' `folder`. */
const WAYS = {
  'one after another': `
    let size = 0;
    for (let i = 0; i < ${FILES}; i++) size += (await fs.readFile(folder + '/' + i, 'utf8')).length;
    return size;`,
  'all at once': `
    const reads = Array.from({ length: ${FILES} }, (_, i) => fs.readFile(folder + '/' + i, 'utf8'));
    return (await Promise.all(reads)).reduce((size, text) => size + text.length, 0);`,
};

const AsyncFunction = (async () => {}).constructor;

async function time(read) {
  const start = performance.now();
  assert.equal(await read(), FILES * FILE_BYTES);
  return performance.now() - start;
}

/** hutch's time is that of a whole run. The two take turns. */
async function compare(sandbox, folder, body) {
  const code = `const fs = await import('node:fs/promises'), folder = '/workspace'; ${body}`;
  const inNode = new AsyncFunction('fs', 'folder', body);
  const [ours, theirs] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    ours.push(await time(async () => (await sandbox.run({ code })).value));
    theirs.push(await time(() => inNode(fs, folder)));
  }
  return [median(ours), median(theirs), median(ours) / median(theirs)];
}

export default async function () {
  const folder = await fs.mkdtemp(path.join(os.tmpdir(), 'hutch-bench-'));
  const sandbox = await createSandbox({ program: built('hutch'), workspace: { root: folder } });
  try {
    for (let i = 0; i < FILES; i++) await fs.writeFile(`${folder}/${i}`, 'x'.repeat(FILE_BYTES));
    const rows = [];
    for (const [way, body] of Object.entries(WAYS)) {
      rows.push([way, ...(await compare(sandbox, folder, body))]);
    }
    const header = ['', 'hutch, ms', 'Node fs/promises, ms', 'ratio'];
    printTable(`Reading ${FILES} files of ${FILE_BYTES} bytes`, header, rows);
  } finally {
    await sandbox.dispose();
    await fs.rm(folder, { recursive: true });
  }
}
