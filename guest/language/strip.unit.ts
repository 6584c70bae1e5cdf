// TypeScript to JavaScript on the same lines, by sucrase.
import { decode } from '@jridgewell/sourcemap-codec';
import { transform, type Options } from 'sucrase';

const OPTIONS: Options = { transforms: ['typescript'], disableESTransforms: true };

/** What lets a function without a name start a text. On a line of its own, it moves no column. */
const OPENING = 'export default\n';

type Stripped = [result: ReturnType<typeof transform>, hasOpening: boolean];

function strip(text: string, options: Options): Stripped {
  try {
    return [transform(text, options), false];
  } catch (thrown) {
    try {
      return [transform(OPENING + text, options), true];
    } catch (again) {
      // The reading that got further is the one that was meant.
      const [first, second] = [thrown, again] as { pos: number }[];
      throw (second.pos -= OPENING.length) > first.pos ? again : thrown;
    }
  }
}

/** A SyntaxError from here has its offset as `pos`. */
export function stripTypes(text: string): string {
  const [{ code }, hasOpening] = strip(text, OPTIONS);
  return hasOpening ? code.slice(OPENING.length) : code;
}

/** Gives the column in `text` of a place in what `stripTypes` makes of it. All count from 1. */
export function mapColumns(text: string): (line: number, column: number) => number {
  const mapping = { filePath: 'in', sourceMapOptions: { compiledFilename: 'out' } };
  const [{ sourceMap }, hasOpening] = strip(text, { ...OPTIONS, ...mapping });
  const lines = decode(sourceMap!.mappings).slice(hasOpening ? 1 : 0);
  return (line, column) => {
    const token = lines[line - 1]?.findLast(([start]) => start < column);
    return token?.[3] === undefined ? column : token[3] + column - token[0];
  };
}
