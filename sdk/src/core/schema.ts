/** A function's `input` and `output`: JSON Schema, or a Standard Schema such as zod's. */
import { Validator, type SchemaDraft } from '@cfworker/json-schema';

export type JsonSchema = boolean | { readonly [keyword: string]: unknown };

interface Issue {
  readonly message: string;
  readonly path?: ReadonlyArray<PropertyKey | { readonly key: PropertyKey }> | undefined;
}

export type Verdict<T = unknown> =
  { readonly value: T; readonly issues?: undefined } | { readonly issues: ReadonlyArray<Issue> };

type Converter = (options: { target: string; libraryOptions?: Record<string, unknown> }) => object;

/** The part of https://standardschema.dev that is used here. */
export interface StandardSchema<T = unknown> {
  readonly '~standard': {
    readonly validate: (value: unknown) => Verdict<T> | Promise<Verdict<T>>;
    readonly jsonSchema?: { readonly input: Converter; readonly output: Converter };
  };
}

export type Schema = JsonSchema | StandardSchema;
export type Check = (input: unknown) => Verdict | Promise<Verdict>;

const ISSUES_SHOWN = 5;

export function isStandard(schema: unknown): schema is StandardSchema {
  return Object(schema) === schema && '~standard' in (schema as object);
}

/** `undefined` where a library cannot say, so that the declaration reads `unknown`. */
export function toJsonSchema(schema: Schema | undefined, side: 'input' | 'output'): unknown {
  if (!isStandard(schema)) return schema;
  try {
    const options = { target: 'draft-2020-12', libraryOptions: { unrepresentable: 'any' } };
    return schema['~standard'].jsonSchema?.[side](options);
  } catch {
    return undefined;
  }
}

export function compileCheck(schema: Schema): Check {
  if (isStandard(schema)) return (input) => schema['~standard'].validate(input);
  // On a copy, since the validator writes on its schema.
  const validator = new Validator(JSON.parse(JSON.stringify(schema)), draftOf(schema));
  return (input) => {
    if (input === undefined) return { issues: [{ message: 'an argument is required' }] };
    const { valid, errors } = validator.validate(forValidator(input));
    if (valid) return { value: input };
    // Each fault comes with a line for every schema around it, which says only that it failed.
    const innermost = errors.filter(
      (error, index) => !errors[index + 1]?.keywordLocation.startsWith(`${error.keywordLocation}/`),
    );
    return {
      issues: innermost.map(({ error, instanceLocation }) => ({
        message: error,
        path: instanceLocation.split('/').slice(1).map(decodeURIComponent),
      })),
    };
  };
}

function draftOf(schema: JsonSchema): SchemaDraft {
  const uri = typeof schema === 'object' ? String(schema.$schema) : '';
  if (uri.includes('draft-04')) return '4';
  if (uri.includes('draft-0')) return '7';
  return uri.includes('2019-09') ? '2019-09' : '2020-12';
}

/** The validator knows no BigInt, and would take an inherited `constructor` for a field. */
function forValidator(value: unknown): unknown {
  if (typeof value === 'bigint') return Number(value);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(forValidator);
  const copy: Record<string, unknown> = Object.create(null);
  for (const [key, field] of Object.entries(value)) copy[key] = forValidator(field);
  return copy;
}

export function describeIssues(issues: ReadonlyArray<Issue>): string {
  const lines = issues.slice(0, ISSUES_SHOWN).map(({ message, path = [] }) => {
    const keys = path.map((step) => String(typeof step === 'object' ? step.key : step));
    return keys.length ? `${keys.join('.')}: ${message}` : message;
  });
  if (issues.length > ISSUES_SHOWN) lines.push(`and ${issues.length - ISSUES_SHOWN} more`);
  return lines.join('; ');
}
