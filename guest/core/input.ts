// Checks a call's input against its function's JSON Schema. Loading the validator costs more than a
// small run, so a quick pass here accepts the usual input. Only ../input/ ever refuses any.
import { frame_flag, frame_kind, function_flag } from '../../src/wire/numbers.ts';
import { hasOwn, isArray, parseJson } from './builtins.ts';
import { host } from './host.ts';
import { lazyUnit, type InputRules, type Schema } from './units.ts';

export interface CheckedFunction {
  index: number;
  flags: number;
  schemaText: string | undefined;
  schema: Schema;
}

type Fields = Record<string, unknown>;

const isObject = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !isArray(value);

function hasType(type: unknown, value: unknown): boolean {
  if (type === 'object') return isObject(value);
  if (type === typeof value) return true;
  if (type === 'integer') return typeof value === 'number' && value % 1 === 0;
  if (type === 'array') return isArray(value);
  if (type === 'null') return value === null;
  return isArray(type) && type.some((each) => hasType(each, value));
}

/** Undefined unless it is a JSON Pointer into the same schema. */
export function resolveRef(root: Schema, ref: string): Schema {
  const [start, ...steps] = decodeURIComponent(ref).split('/');
  const step = (schema: Schema, key: string): Schema =>
    schema?.[key.replaceAll('~1', '/').replaceAll('~0', '~')];
  return start === '#' ? steps.reduce(step, root) : undefined;
}

function hasValidFields(schema: Schema, value: Fields, rules: InputRules): boolean {
  const { properties, required, additionalProperties } = schema;
  for (let i = 0; i < required?.length; i++) if (!hasOwn(value, required[i])) return false;
  for (const key in value) {
    const isKnown = properties && hasOwn(properties, key);
    if (!isKnown && properties && !rules.allowsUnknownKeys) return false;
    if (!isSurelyValid(isKnown ? properties[key] : additionalProperties, value[key], rules))
      return false;
  }
  return true;
}

/** `isSurelyValid` has read these already, or they say nothing about what is valid. */
const HANDLED: Fields = Object.create(null);
// prettier-ignore
for (const keyword of [
  'type', 'properties', 'required', 'additionalProperties', 'description', 'title', 'default',
  'examples', '$schema', '$defs', 'definitions',
]) HANDLED[keyword] = true;

function meetsKeyword(
  keyword: string,
  operand: Schema,
  value: unknown,
  rules: InputRules,
): boolean {
  switch (keyword) {
    case 'items':
      if (!isArray(value)) return true;
      for (let i = 0; i < value.length; i++)
        if (!isSurelyValid(operand, value[i], rules)) return false;
      return true;
    case 'enum':
      return !rules.isFull || operand.includes(value);
    case 'minimum':
      return !rules.isFull || (value as number) >= operand;
    case 'maximum':
      return !rules.isFull || (value as number) <= operand;
    case '$ref':
      return isSurelyValid(resolveRef(rules.root, operand) ?? false, value, rules);
    case 'oneOf':
    case 'anyOf':
      if (keyword === 'oneOf' && rules.isFull) return false;
      return operand.some((branch: Schema) => isSurelyValid(branch, value, rules));
    case 'allOf':
      return operand.every((branch: Schema) => isSurelyValid(branch, value, rules));
    case 'propertyNames':
      return operand.type === 'string' && Object.keys(operand).length === 1;
    case 'prefixItems':
    case 'patternProperties':
    case 'unevaluatedProperties':
      return false;
    case 'then':
    case 'else':
    case 'dependentSchemas':
      return !rules.isFull && rules.allowsUnknownKeys;
    default:
      return !rules.isFull;
  }
}

const OTHER_KEYWORDS = Symbol();

/** Kept on the schema, since the items of a long list all have the same one. */
function listOtherKeywords(schema: Schema): string[] {
  const others: string[] = [];
  for (const keyword in schema) if (!HANDLED[keyword]) others[others.length] = keyword;
  return (schema[OTHER_KEYWORDS] = others);
}

/** False means only that the input needs a closer look. */
export function isSurelyValid(schema: Schema, value: unknown, rules: InputRules): boolean {
  if (typeof schema !== 'object') return schema !== false;
  const { type } = schema;
  if (typeof value === 'object' || typeof value !== type) {
    if (type ? !hasType(type, value) : isArray(schema)) return false;
    if (isObject(value) && !hasValidFields(schema, value, rules)) return false;
  }
  const others: string[] = schema[OTHER_KEYWORDS] ?? listOtherKeywords(schema);
  for (let i = 0; i < others.length; i++) {
    if (!meetsKeyword(others[i], schema[others[i]], value, rules)) return false;
  }
  return true;
}

function fetchSchema(index: number): string {
  host.send(frame_kind.FRAME_SCHEMA, frame_flag.FRAME_IS_BLOCKING, 0, index);
  return host.decodeText(host.awaitReply().bytes!);
}

/** Says what is wrong with the input, if anything is. `input` is JSON unless the function clones. */
export function findInputFault(fn: CheckedFunction, input: unknown): string | undefined {
  try {
    const root = (fn.schema ??= parseJson(fn.schemaText ?? fetchSchema(fn.index)));
    // A JSON Schema can vouch only for JSON, and a Standard Schema may convert what it is given.
    const onlyKeys = (fn.flags & function_flag.FUNCTION_CLONES) !== 0;
    const isFull = !onlyKeys && (fn.flags & function_flag.FUNCTION_CHECKED_FULLY) !== 0;
    const rules = { root, isFull, allowsUnknownKeys: false };
    // `orders.list()` is how one writes `orders.list({})`.
    if (input === undefined || (input === null && !isFull)) input = {};
    if (isSurelyValid(root, input, rules)) return undefined;
    return lazyUnit('input').findFault(input, rules, onlyKeys);
  } catch {
    // A schema that cannot be understood refuses nothing.
    return undefined;
  }
}
