/** A function's `input` and `output`: JSON Schema, or a Standard Schema such as zod's. */
import type { Issue } from '../../../guest/input/issues.ts';
import { compile } from '../../../guest/input/validate.unit.ts';

export type JsonSchema = boolean | { readonly [keyword: string]: unknown };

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

interface ZodNode {
  zodSchema: { _zod: { def: { type: string }; bag: { Class?: { name: string } } } };
  jsonSchema: Record<string, unknown>;
}

const ZOD_CLASSES: Record<string, string> = {
  date: 'Date',
  bigint: 'BigInt',
  map: 'Map',
  set: 'Set',
};

/** zod has no JSON Schema for a Date and the like. The keyword `instanceof` declares them. */
const ZOD_OPTIONS = {
  unrepresentable: 'any',
  override({ zodSchema: { _zod: internals }, jsonSchema }: ZodNode): void {
    const name = ZOD_CLASSES[internals.def.type] ?? internals.bag.Class?.name;
    if (name) jsonSchema.instanceof = name;
  },
};

export function isStandard(schema: unknown): schema is StandardSchema {
  return Object(schema) === schema && '~standard' in (schema as object);
}

/** `undefined` where a library cannot say, so that the declaration reads `unknown`. */
export function toJsonSchema(schema: Schema | undefined, side: 'input' | 'output'): unknown {
  if (!isStandard(schema)) return schema;
  try {
    const options = { target: 'draft-2020-12', libraryOptions: ZOD_OPTIONS };
    return schema['~standard'].jsonSchema?.[side](options);
  } catch {
    return undefined;
  }
}

export function compileCheck(schema: Schema): Check {
  if (isStandard(schema)) return (input) => schema['~standard'].validate(input);
  // On a copy, since the validator writes on its schema.
  const findIssues = compile(JSON.parse(JSON.stringify(schema)));
  return (input) => {
    if (input === undefined) return { issues: [{ message: 'an argument is required' }] };
    const issues = findIssues(input);
    return issues.length ? { issues } : { value: input };
  };
}
