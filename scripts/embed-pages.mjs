// Writes the table of src/front/http/pages.h. Usage: node embed-pages.mjs OUTPUT.c FILE...
// Each is served at /NAME.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';

const TYPES = {
  '.css': 'text/css; charset=utf-8',
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.json': 'application/json',
  '.png': 'image/png',
  '.svg': 'image/svg+xml',
  '.txt': 'text/plain; charset=utf-8',
  '.wasm': 'application/wasm',
};

const quote = JSON.stringify;
const [output, ...sources] = process.argv.slice(2);
const data = [];
const rows = sources.map((file, index) => {
  const name = path.basename(file);
  const type = TYPES[path.extname(name)];
  if (!type) throw new Error(`${file}: add its media type to ${import.meta.url}`);
  const bytes = fs.readFileSync(file);
  const tag = quote(createHash('sha256').update(bytes).digest('hex').slice(0, 16));
  const assembly = `.pushsection .rodata\npage_${index}: .incbin ${quote(path.resolve(file))}\n.popsection`;
  data.push(`__asm__(${quote(assembly)});`);
  data.push(`extern const char page_${index}[] __attribute__((visibility("hidden")));`);
  return `    {${quote(`/${name}`)}, ${quote(type)}, ${quote(tag)}, page_${index}, ${bytes.length}},`;
});
const table = ['const struct embedded_page embedded_pages[] = {', ...rows, '    {0},', '};', ''];
fs.writeFileSync(output, ['#include "front/http/pages.h"', ...data, ...table].join('\n'));
