/**
 * TypeScript declarations of host functions, for where there is no hutch program to write them.
 * tests/sdk/declarations.test.mjs holds the text to that of src/catalog/declare.c.
 */
import type { Functions, FunctionSpec } from '../functions.ts';
import { block, indent, tidy } from './comments.ts';
import { groupBy, namespacesOf, RESERVED, TAKEN_GLOBALS } from './names.ts';
import { Aliases } from './references.ts';
import { boundOf, hasType, keywordsOf, listOf, TypeWriter } from './types.ts';

/** A function, and the part of its path that is yet to be written. */
interface Leaf {
  spec: FunctionSpec;
  path: string[];
}

const MAX_COMMENT_BYTES = 8000;
const EMPTY_FILE = 'declare const sdk: {\n};\n';
/** A file up to the end of `sdk`'s members, and then to the end of the globals that follow. */
const SECTIONS =
  /^([^]*?declare const sdk: \{\n(?: .*\n)*)\};\n((?:declare const .*typeof sdk\..*\n)*)/;

const isCompound = (schema: object): boolean =>
  ['$ref', 'allOf', 'anyOf', 'oneOf'].some((key) => key in schema);

/** The titles of a closed tuple's items, if each can name a parameter. */
function parameterNames(input: unknown): string[] | undefined {
  const { prefixItems, items } = keywordsOf(input);
  if (!Array.isArray(prefixItems) || items !== false) return undefined;
  if (JSON.stringify(input).includes('$ref')) return undefined;
  const names = prefixItems.map((item) => keywordsOf(item).title);
  const fits = (name: unknown, index: number): name is string =>
    typeof name === 'string' &&
    /^[a-z]+$/.test(name) &&
    !RESERVED.has(name) &&
    names.indexOf(name) === index;
  return names.every(fits) ? names : undefined;
}

function parameters(
  { input, positional }: FunctionSpec,
  writer: TypeWriter,
  level: number,
): string {
  const schema = keywordsOf(input);
  if (!positional) {
    const isNeeded =
      listOf(schema.required).length > 0 ||
      isCompound(schema) ||
      ('type' in schema && !hasType(schema, 'object'));
    return `input${isNeeded ? '' : '?'}: ${writer.write(level)}`;
  }
  const named = parameterNames(input)?.map((name, index) => {
    const type = writer.write(level, listOf(schema.prefixItems)[index]);
    return `${name}${index < boundOf(schema.minItems) ? '' : '?'}: ${type}`;
  });
  if (named) return named.join(', ');
  // Only an array type may follow the dots.
  const type = schema.type === 'array' && !isCompound(schema) ? writer.write(level) : '';
  return `...args: ${type.endsWith(']') ? type : 'unknown[]'}`;
}

function declareFunction(
  head: string,
  spec: FunctionSpec,
  level: number,
  aliases: Aliases,
): string {
  const [input, output] = [spec.input, spec.output].map((json) => new TypeWriter(json, aliases));
  const signature = `(${parameters(spec, input, level)}): Promise<${output.write(level)}>`;
  const about = [
    tidy(spec.description ?? '', MAX_COMMENT_BYTES, true),
    spec.approval && '(Needs approval.)',
  ];
  const warning = input.warning ?? output.warning;
  const lines = [about.filter(Boolean).join(' '), warning && `Warning: ${warning}`];
  return `${block(lines.filter(Boolean).join('\n'), level)}${indent(level)}${head}${signature};\n`;
}

/** `head(...)` for a lone function, or else `head: {...}`. */
function declareBranch(head: string, leaves: Leaf[], level: number, aliases: Aliases): string {
  if (leaves.length === 1 && leaves[0].path.length === 0) {
    return declareFunction(head, leaves[0].spec, level, aliases);
  }
  let members = '';
  for (const [segment, below] of groupBy(leaves, ({ path }) => path[0] ?? '')) {
    const rest = below.map(({ spec, path }) => ({ spec, path: path.slice(1) }));
    // Without quotes, it would declare a constructor.
    members += declareBranch(segment === 'new' ? '"new"' : segment, rest, level + 1, aliases);
  }
  return `${indent(level)}${head}: {\n${members}${indent(level)}};\n`;
}

/** A whole .d.ts file. `base` is one that hutch wrote, such as a server's, to add the functions to. */
export function declareFunctions(functions: Functions, base = EMPTY_FILE): string {
  const aliases = new Aliases(Array.from(base.matchAll(/^ {2}type (\S+) =/gm), ([, name]) => name));
  let members = '';
  let globals = '';
  for (const { ident, members: listed } of namespacesOf(functions)) {
    const leaves = listed.map(({ spec, ident }) => ({ spec, path: ident ? ident.split('.') : [] }));
    members += declareBranch(ident === 'new' ? '"new"' : ident, leaves, 1, aliases);
    if (TAKEN_GLOBALS.has(ident) || RESERVED.has(ident)) continue;
    globals += `declare const ${ident}: typeof sdk.${ident};\n`;
  }
  const file = (SECTIONS.test(base) ? base : EMPTY_FILE + base).replace(
    SECTIONS,
    (_, start: string, earlierGlobals: string) =>
      `${start}${members}};\n${earlierGlobals}${globals}`,
  );
  return aliases.text ? `${file}declare namespace sdk {\n${aliases.text}}\n` : file;
}
