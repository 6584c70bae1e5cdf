// TypeScript to JavaScript on the same lines, by sucrase.
import { decode } from '@jridgewell/sourcemap-codec';
import { transform, type Options } from 'sucrase';

const OPTIONS: Options = { transforms: ['typescript'], disableESTransforms: true };

/** A SyntaxError from here has its offset as `pos`. */
export const stripTypes = (text: string): string => transform(text, OPTIONS).code;

/** Gives the column in `text` of a place in what `stripTypes` makes of it. All count from 1. */
export function mapColumns(text: string): (line: number, column: number) => number {
  const mapping = { filePath: 'in', sourceMapOptions: { compiledFilename: 'out' } };
  const lines = decode(transform(text, { ...OPTIONS, ...mapping }).sourceMap!.mappings);
  return (line, column) => {
    const token = lines[line - 1]?.findLast(([start]) => start < column);
    return token?.[3] === undefined ? column : token[3] + column - token[0];
  };
}
