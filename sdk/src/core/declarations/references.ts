/** Where a schema's `$ref`s lead, and the type aliases that stand for those parts. */
import { prefix } from '../text.ts';
import { RESERVED, toIdentifier } from './names.ts';

export interface Alias {
  name: string;
  state: 'named' | 'being written' | 'written';
}

export interface Reference {
  target: unknown;
  alias: Alias;
}

const MAX_HINT_BYTES = 64;

function unescapeStep(step: string): string {
  const plain = step.replace(/~[01]/g, (escape) => (escape === '~0' ? '~' : '/'));
  try {
    return decodeURIComponent(plain);
  } catch {
    return plain;
  }
}

/** The objects and arrays from `outer` down to `part`; none if it is not there. */
function pathTo(outer: unknown, part: object, seen = new Set<unknown>()): unknown[] {
  if (outer === part) return [part];
  if (Object(outer) !== outer || seen.has(outer)) return [];
  seen.add(outer);
  for (const child of Object.values(outer as object)) {
    const path = pathTo(child, part, seen);
    if (path.length) return [outer, ...path];
  }
  return [];
}

/**
 * The part that a schema's `$ref` points to, if any, and the last step there. If it leads nowhere
 * from the root, it is followed from the innermost schema around it that has its target.
 */
export function resolve(root: unknown, holder: { $ref?: unknown }): [unknown, name: string] {
  const ref = holder.$ref;
  if (typeof ref !== 'string' || !/^#(\/|$)/.test(ref)) return [undefined, ''];
  const steps = ref.split('/').slice(1).map(unescapeStep);
  const follow = (parent: unknown, step: string): unknown =>
    Object(parent) === parent && Object.hasOwn(parent as object, step)
      ? (parent as Record<string, unknown>)[step]
      : undefined;
  const from = (scope: unknown): unknown => steps.reduce(follow, scope);
  const target =
    from(root) ?? pathTo(root, holder).reduce((outer, scope) => from(scope) ?? outer, undefined);
  return [target, steps.at(-1) ?? ''];
}

/** Equal for two parts, even of different schemas, if they and all that they refer to are equal. */
function fingerprint(root: unknown, part: unknown): string {
  const reached = new Set([part]);
  function noteRefs(this: object, key: string, value: unknown): unknown {
    if (key === '$ref') reached.add(resolve(root, this)[0]);
    return value;
  }
  let text = '';
  for (const each of reached) text += JSON.stringify(each, noteRefs);
  return text;
}

/** The aliases of one file. */
export class Aliases {
  /** The aliases' declarations. */
  text = '';
  readonly #byFingerprint = new Map<string, Alias>();
  readonly #names: Set<string>;

  constructor(taken: string[]) {
    this.#names = new Set(['Record', ...taken]);
  }

  find(root: unknown, target: unknown, hint: string): Reference {
    const key = JSON.stringify(hint) + fingerprint(root, target);
    const alias = this.#byFingerprint.get(key) ?? { name: this.#unusedName(hint), state: 'named' };
    this.#byFingerprint.set(key, alias);
    return { target, alias };
  }

  /** A capital keeps a name clear of TypeScript's own, which are all in lower case. */
  #unusedName(hint: string): string {
    const word = toIdentifier(prefix(hint, MAX_HINT_BYTES) || 'Root');
    const stem = word.replace(/^[a-z]/, (c) => c.toUpperCase()) + (RESERVED.has(word) ? '_' : '');
    let name = stem;
    for (let number = 2; this.#names.has(name); number++) name = `${stem}${number}`;
    this.#names.add(name);
    return name;
  }
}
