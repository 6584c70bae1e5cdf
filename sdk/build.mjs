// Builds the package into dist/. packaging/npm.mjs makes the tarball.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { listBundled } from '../packaging/bundled.mjs';

const folder = fileURLToPath(new URL('.', import.meta.url));
process.chdir(folder);
const { exports } = JSON.parse(fs.readFileSync('package.json', 'utf8'));
const sourceOf = (entry) => entry.default.replace(/^\.\/dist\/(.*)\.js$/, './src/$1.ts');
const bundled = listBundled(path.join(folder, 'dist/bundled.json'));

/** A script for a browser's Worker. The core that it runs asks for two globals: see platform.ts. */
async function bundleScript(entry, options) {
  const { outputFiles } = await build({
    entryPoints: [entry],
    absWorkingDir: folder,
    bundle: true,
    write: false,
    platform: 'browser',
    target: 'es2023',
    minify: true,
    plugins: [bundled],
    logLevel: 'warning',
    ...options,
  });
  return outputFiles[0].text;
}

const SCRIPTS = {
  'main.ts': { format: 'iife', inject: ['./src/browser/worker/platform.ts'] },
  // As a unit of the native guest is: a function that is given the core, and holds no copy of it.
  'typescript.ts': {
    format: 'cjs',
    external: ['*/core.unit.ts'],
    banner: {
      js: '(function (loadUnit) { "use strict"; var module = {}, require = () => loadUnit("core");',
    },
    footer: { js: 'return module.exports })' },
  },
};

/** An import that ends in `?script` gives that file's bundle as text. */
const scriptsAsText = {
  name: 'scripts',
  setup(bundler) {
    bundler.onLoad({ filter: /\/browser\/worker\// }, async ({ path: file, suffix }) =>
      suffix === '?script'
        ? { contents: await bundleScript(file, SCRIPTS[path.basename(file)]), loader: 'text' }
        : undefined,
    );
  },
};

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
  plugins: [scriptsAsText],
  target: 'es2023',
  logLevel: 'warning',
});

// The linter checks the types; this only writes the declarations.
const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
const flags = ['--noCheck', '--noEmit', 'false', '--emitDeclarationOnly', '--outDir', 'dist/types'];
execFileSync(process.execPath, [tsc, ...flags], { stdio: 'inherit' });
