// Builds the playground into a folder, as files that need no server. Usage: build.mjs FOLDER
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { FRAME_HTML } from 'hutch/browser';

const source = fileURLToPath(new URL('.', import.meta.url));
const output = path.resolve(process.argv[2]);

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
  outdir: output,
  bundle: true,
  // A page that is opened from a file can load no module.
  format: 'iife',
  // tsconfig.json leads `hutch/browser` to its source, but the built package is what is wanted here.
  tsconfigRaw: {},
  target: 'es2023',
  minify: true,
  plugins: [filesAsText],
  logLevel: 'warning',
});

const page = fs.readFileSync(path.join(source, 'index.html'), 'utf8');
fs.writeFileSync(path.join(output, 'index.html'), page.replace('POLICY', POLICY));
fs.writeFileSync(path.join(output, 'frame.html'), FRAME_HTML);
fs.copyFileSync(path.join(source, 'icon.svg'), path.join(output, 'icon.svg'));
