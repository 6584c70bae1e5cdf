// Measures hutch beside its peers, and prints Markdown. Usage: node main.mjs [SECTION...]
// docs/performance.md has the method.
import fs from 'node:fs';
import os from 'node:os';

const all = fs.readdirSync(new URL('sections', import.meta.url)).map((file) => file.slice(0, -4));
const chosen = process.argv.slice(2).filter((word) => !word.startsWith('--'));
const unknown = chosen.find((name) => !all.includes(name));
if (unknown) {
  console.error(`There is no section ${unknown}. These exist: ${all.join(', ')}`);
  process.exit(2);
}

const machine = `${os.availableParallelism()} × ${os.cpus()[0].model}`;
console.log(`${machine}, Linux ${os.release()}, Node ${process.versions.node}`);
for (const name of chosen.length ? chosen : all) {
  await (await import(`./sections/${name}.mjs`)).default();
}
