// Builds the package into dist/. With --pack it adds what a tarball must carry besides.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

const folder = fileURLToPath(new URL('.', import.meta.url));
process.chdir(folder);
const { exports } = JSON.parse(fs.readFileSync('package.json', 'utf8'));
const sourceOf = (entry) => entry.default.replace(/^\.\/dist\/(.*)\.js$/, './src/$1.ts');

fs.rmSync('dist', { recursive: true, force: true });
await build({
  entryPoints: Object.values(exports).map(sourceOf),
  absWorkingDir: folder,
  outdir: 'dist',
  chunkNames: 'chunks/[hash]',
  bundle: true,
  splitting: true,
  packages: 'external',
  format: 'esm',
  platform: 'neutral',
  target: 'es2023',
  logLevel: 'warning',
});

// The linter checks the types; this only writes the declarations.
const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
const flags = ['--noCheck', '--noEmit', 'false', '--emitDeclarationOnly', '--outDir', 'dist/types'];
execFileSync(process.execPath, [tsc, ...flags], { stdio: 'inherit' });

if (process.argv.includes('--pack')) {
  for (const name of ['hutch', 'hutch-worker']) fs.cpSync(`../build/${name}`, `dist/bin/${name}`);
  fs.cpSync('../LICENSE', 'dist/LICENSE');
}
