// TypeScript to JavaScript on the same lines, by sucrase.
import { decode } from '@jridgewell/sourcemap-codec';
import { transform, type Options } from 'sucrase';
import { followedBy, type Rewritten } from './edits.ts';
import { disguiseNamespaces, lowerNamespaces } from './namespaces.ts';
import { offsetAt, placeAt, type ColumnMap } from './place.ts';

const OPTIONS: Options = { transforms: ['typescript'], disableESTransforms: true };

/** A prefix that lets a program start with a nameless function. It has its own line, to keep columns. */
const OPENING = 'export default\n';

type Stripped = [result: ReturnType<typeof transform>, hasOpening: boolean];

function strip(text: string, options: Options): Stripped {
  try {
    return [transform(text, options), false];
  } catch (thrown) {
    try {
      return [transform(OPENING + text, options), true];
    } catch (again) {
      // The attempt that got further names the real fault.
      const [first, second] = [thrown, again] as { pos: number }[];
      throw (second.pos -= OPENING.length) > first.pos ? again : thrown;
    }
  }
}

function mapColumns(text: string, options: Options): ColumnMap {
  const mapping = { filePath: 'in', sourceMapOptions: { compiledFilename: 'out' } };
  const [{ sourceMap }, hasOpening] = strip(text, { ...options, ...mapping });
  const lines = decode(sourceMap!.mappings).slice(hasOpening ? 1 : 0);
  return (line, column) => {
    const token = lines[line - 1]?.findLast(([start]) => start < column);
    return token?.[3] === undefined ? column : token[3] + column - token[0];
  };
}

/** Only an error needs columns, so they are mapped when first asked for. */
function withoutTypes(text: string, options: Options): Rewritten {
  const [{ code }, hasOpening] = strip(text, options);
  let map: ColumnMap | undefined;
  return {
    code: hasOpening ? code.slice(OPENING.length) : code,
    columnBefore: (line, column) => (map ??= mapColumns(text, options))(line, column),
  };
}

/** A SyntaxError from here has its offset in `text` as `pos`. */
export function stripTypes(text: string, options?: Partial<Options>): Rewritten {
  const disguised = disguiseNamespaces(text);
  const stripped = withoutTypes(disguised, { ...OPTIONS, ...options });
  if (disguised === text) return stripped;
  try {
    return followedBy(stripped, lowerNamespaces(stripped.code));
  } catch (thrown) {
    const error = thrown as { pos: number };
    const { line, column } = placeAt(stripped.code, error.pos);
    error.pos = offsetAt(text, { line, column: stripped.columnBefore(line, column) });
    throw thrown;
  }
}
