// The JSON Schema validator, with its findings worded for a model. The SDK shares this.
import {
  validate,
  Validator,
  type OutputUnit,
  type Schema,
  type SchemaDraft,
} from '@cfworker/json-schema';
import type { Issue } from './issues.ts';

type Check = (input: unknown) => Issue[];

/** These say only that a schema within them failed, and its own finding follows. */
// prettier-ignore
const WRAPPERS = new Set([
  '$ref', '$recursiveRef', 'allOf', 'anyOf', 'if', 'properties', 'patternProperties',
  'additionalProperties', 'unevaluatedProperties', 'items', 'prefixItems', 'additionalItems',
  'unevaluatedItems',
]);

function draftOf(schema: Schema | boolean): SchemaDraft {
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

const pathOf = ({ instanceLocation }: OutputUnit): string[] =>
  instanceLocation
    .split('/')
    .slice(1)
    .map((step) => decodeURIComponent(step).replaceAll('~1', '/').replaceAll('~0', '~'));

const quotedIn = ({ error }: OutputUnit): string[] =>
  Array.from(error.matchAll(/"(.*?)"/g), (match) => match[1]);

function toIssue(finding: OutputUnit, findings: OutputUnit[]): Issue {
  const path = pathOf(finding);
  if (finding.keyword === 'false') return { path, message: 'not allowed' };
  if (finding.keyword === 'required')
    return { path: [...path, quotedIn(finding)[0]], message: 'required' };
  if (finding.keyword !== 'type') return { path, message: finding.error };
  // Each branch of a union has a finding of its own.
  const here = findings.filter((other) => other.instanceLocation === finding.instanceLocation);
  const expected = new Set(here.flatMap((other) => quotedIn(other).slice(1)));
  return { path, message: `expected ${[...expected].join(' or ')}, got ${quotedIn(finding)[0]}` };
}

/** Of a union's branches, those of the input's own type have more to say than the others. */
function isOutdone(finding: OutputUnit, findings: OutputUnit[]): boolean {
  return findings.some(({ keyword, instanceLocation }) =>
    instanceLocation === finding.instanceLocation
      ? keyword !== 'type'
      : instanceLocation.startsWith(`${finding.instanceLocation}/`),
  );
}

/** Enough to choose a few from, and few enough to compare each with each. */
const MAX_FINDINGS = 100;

function toIssues(errors: OutputUnit[]): Issue[] {
  const isWrapper = ({ keyword, error }: OutputUnit): boolean =>
    WRAPPERS.has(keyword) || (keyword === 'oneOf' && error.includes('(0 matches)'));
  const findings = errors.filter((error) => !isWrapper(error)).slice(0, MAX_FINDINGS);
  const issues = (findings.length ? findings : errors)
    .filter((finding) => finding.keyword !== 'type' || !isOutdone(finding, findings))
    .map((finding) => toIssue(finding, findings));
  return [...new Map(issues.map((issue) => [JSON.stringify(issue), issue])).values()];
}

/** The validator writes on the schema. */
export function compile(schema: Schema | boolean): Check {
  const validator = new Validator(schema, draftOf(schema));
  return (input) => toIssues(validator.validate(forValidator(input)).errors);
}

/** For a schema without references, which may instead be cyclic. */
export function compileResolved(schema: Schema | boolean): Check {
  return (input) => toIssues(validate(forValidator(input), schema, '2020-12', {}).errors);
}
