// Builds the playground. Usage: node build.mjs FOLDER
//   FOLDER/site/         the static site, which needs no server
//   FOLDER/index.html    its page as `hutch serve` has it, with the server's parts switched on
//   FOLDER/bundled.json  the packages in it, for their licences
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { FRAME_HTML } from 'hutch/browser';
import { listBundled } from '../packaging/bundled.mjs';

const source = fileURLToPath(new URL('.', import.meta.url));
const output = path.resolve(process.argv[2]);
const site = path.join(output, 'site');

/** src/front/http/pages.c sends the same as a header. */
const POLICY = [
  "default-src 'none'",
  // The host's functions are loaded as a module from a blob.
  "script-src 'self' blob:",
  "style-src 'self'",
  "img-src 'self'",
  "frame-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
].join('; ');

/** An import that ends in `?text` gives that file as it is written. */
const filesAsText = {
  name: 'text',
  setup(bundler) {
    bundler.onLoad({ filter: /\/examples\// }, ({ path: file, suffix }) =>
      suffix === '?text'
        ? { contents: fs.readFileSync(file, 'utf8').trimEnd(), loader: 'text' }
        : undefined,
    );
  },
};

await build({
  entryPoints: [
    { in: 'src/main.ts', out: 'playground' },
    { in: 'styles/index.css', out: 'playground' },
  ],
  absWorkingDir: source,
  outdir: site,
  bundle: true,
  // A page that is opened from a file can load no module.
  format: 'iife',
  // tsconfig.json leads `hutch/browser` to its source, but the built package is what is wanted here.
  tsconfigRaw: {},
  target: 'es2023',
  minify: true,
  plugins: [filesAsText, listBundled(path.join(output, 'bundled.json'))],
  logLevel: 'warning',
});

const page = fs.readFileSync(path.join(source, 'index.html'), 'utf8').replace('POLICY', POLICY);
fs.writeFileSync(path.join(output, 'index.html'), page.replace('<html', '<html data-server'));
fs.writeFileSync(path.join(site, 'index.html'), page);
fs.writeFileSync(path.join(site, 'frame.html'), FRAME_HTML);
fs.copyFileSync(path.join(source, 'icon.svg'), path.join(site, 'icon.svg'));
