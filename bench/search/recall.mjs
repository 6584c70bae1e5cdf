// How often hutch's search finds the right tool for a task in plain words.
// Usage: node bench/search/recall.mjs CATALOG... [TASKS.tsv...] [--misses]
// A catalog is a saved {"tools": [...]} list, or "memory" or "playwright" for that installed server.
// All are searched at once, each as the namespace of its name. By default the tasks are those in
// tasks/ whose file names start with a catalog's and, for several catalogs, with "across".
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';

import { program } from '../../tests/support/hutch.mjs';
import { nodeServer, referenceServer } from '../../tests/support/servers.mjs';

const INSTALLED = {
  memory: referenceServer('memory'),
  playwright: nodeServer('node_modules/@playwright/mcp/cli.js'),
};

const { values, positionals } = parseArgs({
  options: { misses: { type: 'boolean' }, program: { type: 'string', default: program } },
  allowPositionals: true,
});
const givenFiles = positionals.filter((name) => name.endsWith('.tsv'));
const catalogs = positionals.filter((name) => !givenFiles.includes(name));
if (!catalogs.length) {
  console.error('Usage: node bench/search/recall.mjs CATALOG... [TASKS.tsv...] [--misses]');
  process.exit(2);
}
const namespaces = catalogs.map((catalog) => path.basename(catalog, '.json'));
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'hutch-recall-'));
process.on('exit', () => fs.rmSync(scratch, { recursive: true }));

function save(name, json) {
  fs.writeFileSync(path.join(scratch, name), JSON.stringify(json));
  return path.join(scratch, name);
}

function serverFor(catalog, name) {
  if (INSTALLED[catalog]) return INSTALLED[catalog];
  const { tools, instructions } = JSON.parse(fs.readFileSync(catalog, 'utf8'));
  const spec = save(`${name}.json`, { catalog: tools, instructions });
  return nodeServer('tests/support/mock-server.mjs', spec);
}

function defaultFiles() {
  const folder = fileURLToPath(new URL('tasks', import.meta.url));
  const prefixes = namespaces.length > 1 ? [...namespaces, 'across'] : namespaces;
  const names = fs.readdirSync(folder).filter((name) => prefixes.some((p) => name.startsWith(p)));
  if (!names.length) throw new Error(`${folder} has no tasks for ${catalogs}: name a file of them`);
  return names.map((name) => path.join(folder, name));
}

/** A label is `namespace.tool`. The namespace may be left out if the file's name starts with it. */
function readTasks(file) {
  const home = namespaces.find((name) => path.basename(file).startsWith(name)) ?? namespaces[0];
  const lines = fs.readFileSync(file, 'utf8').split('\n');
  return lines
    .filter((line) => line && !line.startsWith('#'))
    .map((line) => {
      const [query, labels] = line.split('\t');
      const right = labels
        .split(' ')
        .map((name) => (name.includes('.') ? name : `${home}.${name}`));
      return { file, query, right };
    });
}

/** Runs in hutch. Gives each task's first five matches, and fails on a label that names no tool. */
function searchAll({ namespaces, tasks }, sdk, hutch) {
  for (const name of namespaces) Object.keys(sdk[name]);
  return tasks.map(({ query, right }) => {
    for (const [namespace, tool] of right.map((label) => label.split('.')))
      if (!Object.hasOwn(sdk[namespace], tool)) throw new Error(`${namespace} has no ${tool}`);
    return hutch.search(query, 5).map(({ fn, name }) => `${fn.split('.')[0]}.${name}`);
  });
}

function report(title, tasks) {
  const within = (most) => {
    const count = tasks.filter(({ place }) => place <= most).length;
    return `${count} (${Math.round((100 * count) / tasks.length)}%)`;
  };
  console.log(`${title}: ${tasks.length} tasks, top-1 ${within(1)}, top-5 ${within(5)}`);
}

const files = givenFiles.length ? givenFiles : defaultFiles();
const tasks = files.flatMap(readTasks);
const mcpServers = Object.fromEntries(
  catalogs.map((catalog, at) => [namespaces[at], serverFor(catalog, namespaces[at])]),
);
const config = save('hutch.config', { mcpServers, caps: { maxOps: 100000, timeoutMs: 300000 } });
const output = execFileSync(values.program, ['run', '--config', config, '-'], {
  input: `return (${searchAll})(${JSON.stringify({ namespaces, tasks })}, sdk, hutch)`,
  env: { ...process.env, XDG_CACHE_HOME: scratch, XDG_STATE_HOME: scratch, XDG_DATA_HOME: scratch },
});
JSON.parse(output).forEach((found, at) => {
  const task = tasks[at];
  task.place = found.findIndex((name) => task.right.includes(name)) + 1 || Infinity;
  if (values.misses && task.place > 5) console.log(`  missed "${task.query}": ${found.join(' ')}`);
});
for (const file of files)
  report(
    path.basename(file),
    tasks.filter((task) => task.file === file),
  );
if (files.length > 1) report('all', tasks);
