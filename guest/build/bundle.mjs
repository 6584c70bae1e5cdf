// Bundles each guest/**/NAME.unit.ts into FOLDER/NAME.js. Usage: node bundle.mjs FOLDER
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { listBundled } from '../../packaging/bundled.mjs';

const guest = fileURLToPath(new URL('..', import.meta.url));
const output = process.argv[2];
const SUFFIX = '.unit.ts';

/** An import of another unit stays an import, which the worker resolves when this unit loads. */
const keepUnitsApart = {
  name: 'units',
  setup(bundler) {
    bundler.onResolve({ filter: /\.unit\.ts$/ }, (found) =>
      found.kind === 'entry-point'
        ? undefined
        : { path: path.basename(found.path, SUFFIX), external: true },
    );
  },
};

/** What a package gets in place of a dependency that is heavy, or that only Node has. */
const STAND_INS = {
  'node:path': './node/path-for-packages.ts',
  'node:querystring': 'unenv/node/querystring',
  'abort-controller': './node/stream-imports.ts',
  buffer: './node/stream-imports.ts',
  events: './node/stream-imports.ts',
  'process/': './node/stream-imports.ts',
  'string_decoder/': './node/stream-imports.ts',
};

const useStandIns = {
  name: 'stand-ins',
  setup(bundler) {
    bundler.onResolve({ filter: /^[a-z]/ }, ({ path: name, importer, kind }) =>
      importer.includes('node_modules') && Object.hasOwn(STAND_INS, name)
        ? bundler.resolve(STAND_INS[name], { kind, resolveDir: guest })
        : undefined,
    );
  },
};

/**
 * Node's inspector asks the engine what is behind a Proxy, and so runs none of its traps. The
 * packaged copy cannot, and has no hook for it. It is also of a later Node, which prints `Proxy(…)`.
 */
const INSPECTOR_EDITS = [
  [
    /getProxyDetails:\w+\.getProxyDetails,/g,
    'getProxyDetails:loadUnit("proxy-details").proxyDetails,',
  ],
  [
    /\$\{\w+\.stylize\("Proxy\(","special"\)\}(\$\{\w+\})\$\{\w+\.stylize\("\)","special"\)\}/g,
    '$1',
  ],
];

const revealProxies = {
  name: 'proxies',
  setup(bundler) {
    bundler.onLoad({ filter: /node-inspect-extracted\/dist\/inspect\.js$/ }, ({ path: file }) => ({
      contents: INSPECTOR_EDITS.reduce(
        (text, [pattern, replacement]) => {
          if (text.search(pattern) < 0) throw new Error(`${file} no longer has ${pattern}`);
          return text.replace(pattern, replacement);
        },
        fs.readFileSync(file, 'utf8'),
      ),
    }));
  },
};

/** The core has state, so a second copy of one of its files inside another unit is a fault. */
function refuseCopiesOfCore(outputs) {
  for (const [file, { inputs }] of Object.entries(outputs)) {
    const copied = Object.keys(inputs).find((input) => input.startsWith('core/'));
    if (copied && path.basename(file) !== 'core.js') {
      throw new Error(`${path.basename(file)} bundles ${copied}: import core/core.unit.ts instead`);
    }
  }
}

fs.rmSync(output, { recursive: true, force: true });
const { metafile } = await build({
  absWorkingDir: guest,
  entryPoints: fs
    .readdirSync(guest, { recursive: true })
    .filter((file) => file.endsWith(SUFFIX))
    .map((file) => ({ in: file, out: path.basename(file, SUFFIX) })),
  outdir: output,
  bundle: true,
  format: 'cjs',
  platform: 'browser',
  target: 'es2023',
  minifySyntax: true,
  // A package's deprecation notices would appear among the program's own logs.
  pure: ['console.warn'],
  legalComments: 'none',
  banner: {
    js: '(function (module, loadUnit, loadNatives) { "use strict"; var require = loadUnit;',
  },
  footer: { js: '})' },
  plugins: [
    keepUnitsApart,
    useStandIns,
    revealProxies,
    listBundled(path.join(output, 'bundled.json')),
  ],
  metafile: true,
  logLevel: 'warning',
});
refuseCopiesOfCore(metafile.outputs);
