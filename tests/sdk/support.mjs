import { createSandbox } from 'hutch';
import { Scratch, program } from '../support/hutch.mjs';

/** A sandbox on the built program with a store of its own, disposed when the test ends. */
export async function openSandbox(t, options) {
  let sandbox;
  t.after(() => sandbox?.dispose());
  const store = options?.store ?? new Scratch(t).path('runs.db');
  return (sandbox = await createSandbox({ program, store, ...options }));
}
