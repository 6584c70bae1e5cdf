import { build } from 'esbuild';
import { createSandbox } from 'hutch';
import { Scratch, program, root } from '../support/hutch.mjs';

/** A sandbox on the built program with a store of its own, disposed when the test ends. */
export async function openSandbox(t, options) {
  let sandbox;
  t.after(() => sandbox?.dispose());
  const store = options?.store ?? new Scratch(t).path('runs.db');
  return (sandbox = await createSandbox({ program, store, ...options }));
}

/** What the package does not export. Paths in `contents`, a module, start at the project's root. */
export async function importSource(contents) {
  const stdin = { contents, resolveDir: root };
  const { outputFiles } = await build({ stdin, bundle: true, format: 'esm', write: false });
  return import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
}
