/** From a value to a tree that JSON can hold. */
import { toBase64 } from './base64.ts';
import { fromPairList, isPairList } from './plain.ts';
import { MAX_DEPTH, VIEW_TYPES, cloneError, isPlainNumber, setOwn } from './tags.ts';
import type { CloneHooks, Tree } from './tags.ts';

type Key = string | number;
type Branch = Tree[] | { [key: string]: Tree };

/** Where an object was first written, and its number once it has been met again. */
interface Place {
  branch: Branch;
  key: Key;
  shared?: number;
}

const PATH_STEPS_SHOWN = 12;

/** Throws a CloneError that names the path of what cannot be cloned. */
export function toTagged(value: unknown, hooks: CloneHooks = {}): Tree {
  return new Encoder(hooks).encodeRoot(value);
}

const tag = (name: string, payload: Tree): Tree => ({ $: name, v: payload });

function step(key: Key): string {
  return /^[A-Za-z_$][\w$]*$/.test(String(key)) ? `.${key}` : `[${JSON.stringify(key)}]`;
}

class Encoder {
  readonly #hooks: CloneHooks;
  readonly #places = new Map<object, Place>();
  readonly #shared: Place[] = [];
  readonly #path: Key[] = [];

  constructor(hooks: CloneHooks) {
    this.#hooks = hooks;
  }

  encodeRoot(value: unknown): Tree {
    const root: Tree[] = [];
    this.#write(root, 0, value, 0);
    if (this.#shared.length === 0) return root[0];

    // Each object that turned out to be referenced twice moves to a table of shared objects.
    const shared = this.#shared.map(({ branch, key }, index) => {
      const tree = (branch as Record<Key, Tree>)[key];
      setOwn(branch, key, tag('Ref', index));
      return tree;
    });
    return { $: 'Graph', v: root[0], shared };
  }

  #write(branch: Branch, key: Key, value: unknown, depth: number): void {
    this.#path.push(key);
    setOwn(branch, key, this.#encode(branch, key, value, depth));
    this.#path.pop();
  }

  #encode(branch: Branch, key: Key, value: unknown, depth: number): Tree {
    switch (typeof value) {
      case 'string':
      case 'boolean':
        return value;
      case 'number':
        return isPlainNumber(value) ? value : tag('Number', value === 0 ? '-0' : String(value));
      case 'bigint':
        return tag('BigInt', String(value));
      case 'undefined':
        return { $: 'undefined' };
      case 'symbol':
        throw this.#refuse('a symbol');
    }
    if (value === null) return null;

    const place = this.#places.get(value as object);
    if (place) return tag('Ref', (place.shared ??= this.#shared.push(place) - 1));
    if (depth >= MAX_DEPTH) throw this.#refuse('a value that is nested so deeply');
    this.#places.set(value as object, { branch, key });
    return this.#encodeObject(value as object, depth + 1);
  }

  #encodeObject(value: object, depth: number): Tree {
    const custom = this.#hooks.encode?.(value);
    if (custom) return this.#wrap(custom[0], custom[1], depth);
    if (typeof value === 'function') throw this.#refuse('a function');
    if (Array.isArray(value)) return this.#encodeArray(value, depth);

    // Unlike instanceof, this also knows values from another realm.
    const kind = Object.prototype.toString.call(value).slice(8, -1);
    if (kind === 'Error' || value instanceof Error) return this.#encodeError(value as Error, depth);
    if (kind !== 'Object' && isPairList(value))
      return this.#encodeObject(fromPairList(value) as object, depth);
    if (kind !== 'Object') return this.#encodeBuiltIn(kind, value, depth);
    if (!Object.hasOwn(value, '$')) return this.#encodeFields(value, depth);
    return tag('Object', this.#encodeFields(value, depth + 1));
  }

  #encodeBuiltIn(kind: string, value: object, depth: number): Tree {
    switch (kind) {
      case 'Date':
        return tag(kind, Date.prototype.toJSON.call(value));
      case 'RegExp':
        return tag(kind, [(value as RegExp).source, (value as RegExp).flags]);
      case 'Map':
      case 'Set':
        return tag(kind, this.#encodeArray([...(value as Iterable<unknown>)], depth + 1));
      case 'Number':
      case 'String':
      case 'Boolean':
      case 'BigInt':
        return this.#wrap('Boxed', value.valueOf(), depth);
      case 'ArrayBuffer':
        return this.#encodeBytes(kind, new Uint8Array(value as ArrayBuffer));
    }
    if (!ArrayBuffer.isView(value) || !VIEW_TYPES.has(kind)) throw this.#refuse(`a ${kind}`);
    // Never the rest of its buffer: in Node that is a pool, which holds other people's bytes.
    return this.#encodeBytes(
      kind,
      new Uint8Array(value.buffer, value.byteOffset, value.byteLength),
    );
  }

  #encodeBytes(kind: string, bytes: Uint8Array): Tree {
    return tag(kind, (this.#hooks.toBase64 ?? toBase64)(bytes));
  }

  #encodeArray(items: unknown[], depth: number): Tree {
    const { length } = items;
    for (let index = 0; index < length; index++) {
      if (!(index in items)) return this.#encodeSparse(items, depth);
    }
    const tree: Tree[] = [];
    for (let index = 0; index < length; index++) this.#write(tree, index, items[index], depth);
    return tree;
  }

  #encodeSparse(items: unknown[], depth: number): Tree {
    const tree = { length: items.length };
    for (const key of Object.keys(items)) {
      const index = Number(key) >>> 0;
      if (String(index) === key) this.#write(tree, index, items[index], depth + 1);
    }
    return tag('SparseArray', tree);
  }

  #encodeFields(object: object, depth: number): Tree {
    const tree = {};
    for (const key of Object.keys(object)) {
      this.#write(tree, key, (object as Record<string, unknown>)[key], depth);
    }
    return tree;
  }

  /** The stack is not sent, nor are other fields, in which libraries keep requests and API keys. */
  #encodeError(error: Error & { code?: unknown }, depth: number): Tree {
    const tree: Branch = { name: String(error.name), message: String(error.message) };
    if (typeof error.code === 'string') tree.code = error.code;
    if (Object.hasOwn(error, 'cause')) this.#write(tree, 'cause', error.cause, depth + 1);
    return tag('Error', tree);
  }

  #wrap(name: string, payload: unknown, depth: number): Tree {
    const tree = { $: name };
    this.#write(tree, 'v', payload, depth);
    return tree;
  }

  #refuse(what: string): Error {
    const steps = this.#path.slice(1, PATH_STEPS_SHOWN + 1).map(step);
    const more = this.#path.length > PATH_STEPS_SHOWN + 1 ? '...' : '';
    return cloneError(`${what} cannot be cloned (at value${steps.join('')}${more})`);
  }
}
