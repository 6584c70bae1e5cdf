// Finds keys that a schema does not name, but that are nearly one that it does. Most schemas allow
// unknown keys and most servers ignore them, so `dry_run` for `dryRun` would make a real edit.
import { resolveRef, type Schema } from '../core/core.unit.ts';
import { ISSUES_SHOWN, type Issue } from './issues.ts';

const fold = (key: string): string => key.toLowerCase().replace(/[-_ ]/g, '');

/** An edit adds, drops or changes a letter, or swaps two neighbours. */
function isWithinEdits(a: string, b: string, edits: number): boolean {
  if (a === b) return true;
  if (edits === 0 || Math.abs(a.length - b.length) > edits) return false;
  let at = 0;
  while (a[at] === b[at]) at++;
  const skipping = (inA: number, inB: number): boolean =>
    isWithinEdits(a.slice(at + inA), b.slice(at + inB), edits - 1);
  const isSwap = a[at] === b[at + 1] && a[at + 1] === b[at];
  return skipping(1, 0) || skipping(0, 1) || skipping(1, 1) || (isSwap && skipping(2, 2));
}

function isTypoOf(key: string, name: string): boolean {
  const length = Math.max(key.length, name.length);
  if (length < 4 || !isWithinEdits(key, name, length >= 12 ? 2 : 1)) return false;
  // `line2` is no misspelling of `line1`.
  if (key.replace(/\d/g, '') === name.replace(/\d/g, '')) return false;
  // One changed letter makes another word of a short one, but a swap rarely does.
  return length > 4 || [...key].sort().join() === [...name].sort().join();
}

/** A key beside the real one is taken for a slip only if they differ in case and separators alone. */
function findMeant(key: string, names: string[], object: object): string | undefined {
  const [folded, foldedNames] = [fold(key), names.map(fold)];
  return (
    names[foldedNames.indexOf(folded)] ??
    names.find((name, at) => !Object.hasOwn(object, name) && isTypoOf(folded, foldedNames[at]))
  );
}

/** The schemas, and all that their references and branches may apply to the same value. */
function expand(root: Schema, schemas: Schema[]): Schema[] {
  const found = new Set<Schema>();
  const add = (schema: Schema): void => {
    if (typeof schema !== 'object' || schema === null || found.has(schema)) return;
    found.add(schema);
    const { $ref, allOf, anyOf, oneOf, then, else: otherwise, dependentSchemas = {} } = schema;
    if ($ref) add(resolveRef(root, $ref));
    [allOf, anyOf, oneOf, then, otherwise, Object.values(dependentSchemas)].flat().forEach(add);
  };
  schemas.forEach(add);
  return [...found];
}

function itemSchema({ prefixItems, items, additionalItems }: Schema, index: number): Schema {
  return Array.isArray(items) ? (items[index] ?? additionalItems) : (prefixItems?.[index] ?? items);
}

/** The schemas that name the key, by itself or by a pattern. */
function declarationsOf(
  { properties = {}, patternProperties = {} }: Schema,
  key: string,
): Schema[] {
  const patterns = Object.keys(patternProperties).filter((pattern) => RegExp(pattern).test(key));
  const matched = patterns.map((pattern) => patternProperties[pattern]);
  return Object.hasOwn(properties, key) ? [properties[key], ...matched] : matched;
}

const namesIn = ({ properties = {}, required }: Schema): string[] =>
  Object.keys(properties).concat(Array.isArray(required) ? required : []);

/** What applies at one place in the input. The rows of a list share it, so each key is judged once. */
class Position {
  readonly #root: Schema;
  readonly #schemas: Schema[];
  readonly #children = new Map<string | number, Position>();
  /** The keys that are declared, or like none that is. */
  readonly #harmless = new Set<string>();
  readonly #tupleLength: number;

  constructor(root: Schema, schemas: Schema[]) {
    this.#root = root;
    this.#schemas = expand(root, schemas);
    const lengths = this.#schemas.map(
      ({ prefixItems, items }) => (prefixItems ?? items)?.length ?? 0,
    );
    this.#tupleLength = Math.max(0, ...lengths);
  }

  get isUndescribed(): boolean {
    return this.#schemas.length === 0;
  }

  child(step: string | number): Position {
    const key = typeof step === 'number' ? Math.min(step, this.#tupleLength) : step;
    if (!this.#children.has(key)) {
      const schemas = this.#schemas.flatMap((schema) => {
        if (typeof key === 'number') return [itemSchema(schema, key)];
        const declared = declarationsOf(schema, key);
        return declared.length ? declared : [schema.additionalProperties];
      });
      this.#children.set(key, new Position(this.#root, schemas));
    }
    return this.#children.get(key)!;
  }

  meantBy(key: string, object: object): string | undefined {
    if (this.#harmless.has(key)) return undefined;
    const names = this.#schemas.flatMap(namesIn);
    const isDeclared =
      names.includes(key) || this.#schemas.some((schema) => declarationsOf(schema, key).length);
    if (!isDeclared && findMeant(key, names, {})) return findMeant(key, names, object);
    this.#harmless.add(key);
    return undefined;
  }
}

export function findNearMisses(root: Schema, input: unknown): Issue[] {
  const issues: Issue[] = [];
  const path: (string | number)[] = [];
  const descend = (position: Position, step: string | number, value: unknown): void => {
    if (typeof value !== 'object' || value === null) return;
    path.push(step);
    visit(position.child(step), value);
    path.pop();
  };
  const visit = (position: Position, value: object): void => {
    if (position.isUndescribed || issues.length >= ISSUES_SHOWN) return;
    if (Array.isArray(value)) return value.forEach((item, index) => descend(position, index, item));
    for (const [key, field] of Object.entries(value)) {
      const meant = field === undefined ? undefined : position.meantBy(key, value);
      if (meant)
        issues.push({ path: [...path, key], message: `unknown key, did you mean ${meant}?` });
      else descend(position, key, field);
    }
  };
  if (typeof input === 'object' && input !== null) visit(new Position(root, [root]), input);
  return issues;
}
