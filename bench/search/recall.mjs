// How often `hutch search` finds the right tool for a task in plain words.
// Usage: node bench/search/recall.mjs CATALOG.json [TASKS.tsv...] [--misses]
// CATALOG.json is a saved {"tools": [...]} list. By default the tasks are those in tasks/ whose
// file names start with the catalog's.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';

import { program } from '../../tests/support/hutch.mjs';

const { values, positionals } = parseArgs({
  options: { misses: { type: 'boolean' } },
  allowPositionals: true,
});
const [catalog, ...givenFiles] = positionals;
if (!catalog) {
  console.error('Usage: node bench/search/recall.mjs CATALOG.json [TASKS.tsv...] [--misses]');
  process.exit(2);
}

function defaultFiles() {
  const folder = fileURLToPath(new URL('tasks', import.meta.url));
  const names = fs.readdirSync(folder).filter((n) => n.startsWith(path.basename(catalog, '.json')));
  if (!names.length) throw new Error(`${folder} has no tasks for ${catalog}: name a file of them`);
  return names.map((name) => path.join(folder, name));
}

const known = new Set(JSON.parse(fs.readFileSync(catalog, 'utf8')).tools.map((tool) => tool.name));

/** The place of the first right tool, from 1; Infinity if it is not among the first five. */
function rank(line) {
  const [task, labels] = line.split('\t');
  const right = labels.split(' ');
  for (const name of right) if (!known.has(name)) throw new Error(`${catalog} has no ${name}`);
  const args = ['search', '--json', '--limit', '5', '--tools', catalog, task];
  const found = JSON.parse(execFileSync(program, args)).map((match) => match.name);
  const place = found.findIndex((name) => right.includes(name)) + 1 || Infinity;
  if (values.misses && place > 5) console.log(`  missed "${task}": ${found.join(' ')}`);
  return place;
}

function report(title, places) {
  const within = (most) => {
    const count = places.filter((place) => place <= most).length;
    return `${count} (${Math.round((100 * count) / places.length)}%)`;
  };
  console.log(`${title}: ${places.length} tasks, top-1 ${within(1)}, top-5 ${within(5)}`);
}

const files = givenFiles.length ? givenFiles : defaultFiles();
const everyPlace = files.flatMap((file) => {
  const lines = fs.readFileSync(file, 'utf8').split('\n');
  const places = lines.filter((line) => line && !line.startsWith('#')).map(rank);
  report(path.basename(file), places);
  return places;
});
if (files.length > 1) report('all', everyPlace);
