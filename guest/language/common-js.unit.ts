// The globals of a program that is written as a CommonJS file.
import { metaOf, onProgramEnd, PROGRAM_FILE } from '../core/core.unit.ts';

export const { dirname: __dirname, filename: __filename } = metaOf(PROGRAM_FILE);

const blank = {};
export const module = { exports: blank as unknown };
let hasRunItself = false;

/** `require.main`. A program that asks whether it is the main module goes on to do its own work. */
export function mainModule(): object {
  hasRunItself = true;
  return module;
}

onProgramEnd((value, input) => {
  const { exports } = module;
  const hasExported = exports !== blank || Object.keys(blank).length > 0;
  if (!hasExported || (value !== undefined && value !== exports)) return value;
  if (typeof exports !== 'function') return exports;
  return hasRunItself ? undefined : exports(input);
});
