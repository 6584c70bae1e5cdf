import { CORE_SCHEMA, load, types, YAMLException } from 'js-yaml';

/** YAML 1.2, in which a date or `no` stays text, with the `<<` merges that documents do use. */
const schema = CORE_SCHEMA.extend({ implicit: [types.merge] });

export function parse(text: string): unknown {
  try {
    // With `json`, the last of a repeated key counts, as it does for JSON.parse.
    return load(text, { schema, json: true }) ?? null;
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    // The message quotes the document, and the reason does not.
    const { reason, mark } = error;
    throw new SyntaxError(
      mark ? `line ${mark.line + 1}, column ${mark.column + 1}: ${reason}` : reason,
    );
  }
}
