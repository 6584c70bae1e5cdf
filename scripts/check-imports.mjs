// Fails if the files of a folder import each other in a circle, even for types alone.
// `typeof import(...)` does not count: it types a unit that is loaded later.
// Usage: node scripts/check-imports.mjs FOLDER
import fs from 'node:fs';
import path from 'node:path';
import ts from 'typescript';

const folder = process.argv[2];

function importsOf(file) {
  const source = ts.createSourceFile(file, fs.readFileSync(file, 'utf8'), ts.ScriptTarget.Latest);
  return source.statements
    .map((statement) => statement.moduleSpecifier?.text)
    .filter((specifier) => specifier?.startsWith('.'))
    .map((specifier) => path.join(path.dirname(file), specifier));
}

const visited = new Set();

/** `trail` is the chain of imports that led to `file`. */
function visit(file, trail) {
  if (trail.includes(file)) {
    const circle = [...trail.slice(trail.indexOf(file)), file];
    console.error(`import circle: ${circle.join(' -> ')}`);
    process.exitCode = 1;
  } else if (!visited.has(file)) {
    visited.add(file);
    for (const imported of importsOf(file)) visit(imported, [...trail, file]);
  }
}

for (const name of fs.readdirSync(folder, { recursive: true })) {
  if (name.endsWith('.ts')) visit(path.join(folder, name), []);
}
