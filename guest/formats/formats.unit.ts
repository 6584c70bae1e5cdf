// The formats that the supervisor has a worker convert to JSON: see src/config/convert.h.

/** A parser throws a SyntaxError that gives the place and quotes nothing: it may be a secret. */
interface Parser {
  parse(text: string): unknown;
}

/** Each is a unit of the same name. */
const FORMATS = ['toml', 'yaml'];

export function parse({ format, text }: { format: string; text: string }): unknown {
  if (!FORMATS.includes(format)) throw new TypeError(`There is no format ${format}`);
  return loadUnit<Parser>(format).parse(text);
}
