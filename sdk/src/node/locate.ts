/** Where the hutch program is, when the options do not say. */
import fs from 'node:fs';
import Module from 'node:module';
import path from 'node:path';

/** The optional dependency that has this machine's programs. */
export const programPackage = (): string => `hutch-${process.platform}-${process.arch}`;

function resolveFrom(file: string, request: string): string | undefined {
  // Bundlers rewrite the calls of a `createRequire` that they recognise, and this one is for run time.
  const { createRequire } = Module;
  try {
    return createRequire(file).resolve(request);
  } catch {
    return undefined;
  }
}

/** In a bundle, this file is part of the application, from whose folder the package may still be found. */
function ownProgram(): string | undefined {
  // A CommonJS bundle has no `import.meta.url`.
  const here = import.meta.url || process.argv[1] || process.execPath;
  const entry = resolveFrom(here, 'hutch');
  const packaged = resolveFrom(entry ?? here, `${programPackage()}/bin/hutch`);
  if (packaged || !entry) return packaged;
  const sdk = path.join(entry, '../..');
  const built = path.join(sdk, '../build/hutch');
  const isCheckout = fs.existsSync(path.join(sdk, 'build.mjs'));
  return isCheckout && fs.existsSync(built) ? built : undefined;
}

export const findProgram = (): string => process.env.HUTCH_BIN || (ownProgram() ?? 'hutch');
