/** From a tagged tree to a value. The tree may be hostile. */
import { decodedSize, fromBase64 } from './base64.ts';
import { MAX_DEPTH, VIEW_TYPES, cloneError, defineHidden, setOwn } from './tags.ts';
import type { CloneHooks } from './tags.ts';

type Fields = Record<string, unknown>;

/** Sparse arrays, patterns and BigInts cost far more than their encoded size, so are limited. */
const MAX_SPARSE_SLOTS = 1 << 22;
const MAX_PATTERN_CHARS = 1 << 16;
export const MAX_BIGINT_DIGITS = 10_000;

const ERROR_TYPES = new Map<string, ErrorConstructor>(
  Object.entries({ EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError }),
);
const NOT_SHARED = -1;

/** Takes what JSON.parse gave. Throws a CloneError if it is malformed. */
export function fromTagged(tree: unknown, hooks: CloneHooks = {}): unknown {
  if (!isFields(tree) || tree.$ !== 'Graph') return new Decoder(hooks, []).decode(tree, 0);
  if (!Array.isArray(tree.shared)) throw malformed('Graph');
  return new Decoder(hooks, tree.shared).decode(tree.v, 0);
}

function isFields(tree: unknown): tree is Fields {
  return typeof tree === 'object' && tree !== null && !Array.isArray(tree);
}

function isIndex(tree: unknown, end: number): tree is number {
  return Number.isInteger(tree) && (tree as number) >= 0 && (tree as number) < end;
}

const isPair = (tree: unknown): tree is unknown[] => Array.isArray(tree) && tree.length === 2;
const malformed = (tag: string): Error => cloneError(`a tagged ${tag} is malformed`);

function decodeBigInt(digits: unknown): bigint {
  if (typeof digits !== 'string' || !/^-?\d+$/.test(digits)) throw malformed('BigInt');
  if (digits.length <= MAX_BIGINT_DIGITS) return BigInt(digits);
  throw cloneError(`a BigInt may have ${MAX_BIGINT_DIGITS} digits at most`);
}

/**
 * `slot` is the place in the table of shared objects that the tree came from. A container enters
 * it before its contents are read, so that they can refer to it.
 */
class Decoder {
  readonly #hooks: CloneHooks;
  readonly #sharedTrees: unknown[];
  readonly #shared = new Map<number, unknown>();
  #sparseSlots = 0;
  #patternChars = 0;

  constructor(hooks: CloneHooks, sharedTrees: unknown[]) {
    this.#hooks = hooks;
    this.#sharedTrees = sharedTrees;
  }

  decode(tree: unknown, depth: number, slot = NOT_SHARED): unknown {
    if (typeof tree !== 'object' || tree === null) return tree;
    // A chain of references can go deeper than the JSON does, or round in a circle.
    if (depth > MAX_DEPTH * 2) throw cloneError('a tagged value is nested too deeply');
    if (Array.isArray(tree)) {
      const items = this.#enter<unknown[]>(slot, []);
      for (const item of tree) items.push(this.decode(item, depth + 1));
      return items;
    }
    const fields = tree as Fields;
    if (!Object.hasOwn(fields, '$')) return this.#decodeFields(fields, depth + 1, slot);
    if (typeof fields.$ !== 'string') throw malformed('value');
    // Not by way of decodeTag, whose large frames would fill V8's stack before the limit is met.
    if (fields.$ === 'Ref') return this.#follow(fields.v, depth + 1);
    return this.#decodeTag(fields.$, fields.v, depth + 1, slot);
  }

  #enter<T>(slot: number, value: T): T {
    if (slot !== NOT_SHARED) this.#shared.set(slot, value);
    return value;
  }

  #decodeTag(tag: string, payload: unknown, depth: number, slot: number): unknown {
    switch (tag) {
      case 'undefined':
        return undefined;
      case 'Number':
        if (typeof payload === 'string') return Number(payload);
        break;
      case 'BigInt':
        return decodeBigInt(payload);
      case 'Date':
        if (payload === null || typeof payload === 'string') return new Date(payload ?? NaN);
        break;
      case 'RegExp':
        return this.#decodeRegExp(payload);
      case 'Boxed':
        return Object(this.decode(payload, depth));
      case 'Object':
        if (isFields(payload)) return this.#decodeFields(payload, depth, slot);
        break;
      case 'SparseArray':
        if (isFields(payload)) return this.#decodeSparse(payload, depth, slot);
        break;
      case 'Error':
        if (isFields(payload)) return this.#decodeError(payload, depth, slot);
        break;
      case 'Map':
        if (Array.isArray(payload)) return this.#decodeMap(payload, depth, slot);
        break;
      case 'Set':
        if (Array.isArray(payload)) return this.#decodeSet(payload, depth, slot);
        break;
      default:
        if (tag === 'ArrayBuffer' || VIEW_TYPES.has(tag)) return this.#decodeBytes(tag, payload);
        return this.#decodeCustom(tag, payload, depth);
    }
    throw malformed(tag);
  }

  #follow(slot: unknown, depth: number): unknown {
    if (!isIndex(slot, this.#sharedTrees.length)) throw malformed('Ref');
    if (this.#shared.has(slot)) return this.#shared.get(slot);
    return this.#enter(slot, this.decode(this.#sharedTrees[slot], depth, slot));
  }

  #decodeFields(fields: Fields, depth: number, slot: number): object {
    const object = this.#enter(slot, {});
    for (const key of Object.keys(fields)) setOwn(object, key, this.decode(fields[key], depth));
    return object;
  }

  #decodeRegExp(parts: unknown): RegExp {
    if (!isPair(parts) || parts.some((part) => typeof part !== 'string')) throw malformed('RegExp');
    const [pattern, flags] = parts as string[];
    if ((this.#patternChars += pattern.length) > MAX_PATTERN_CHARS) {
      throw cloneError(`regular expressions may have ${MAX_PATTERN_CHARS} characters in all`);
    }
    try {
      return new RegExp(pattern, flags);
    } catch {
      throw malformed('RegExp');
    }
  }

  #decodeSparse(fields: Fields, depth: number, slot: number): unknown[] {
    const { length } = fields;
    if (!isIndex(length, Infinity)) throw malformed('SparseArray');
    if ((this.#sparseSlots += length) > MAX_SPARSE_SLOTS) {
      throw cloneError(`sparse arrays may have ${MAX_SPARSE_SLOTS} slots in all`);
    }
    const items = this.#enter(slot, new Array<unknown>(length));
    for (const key of Object.keys(fields)) {
      if (key === 'length') continue;
      const index = Number(key);
      if (!isIndex(index, length)) throw malformed('SparseArray');
      items[index] = this.decode(fields[key], depth);
    }
    return items;
  }

  #decodeError(fields: Fields, depth: number, slot: number): Error {
    const { name, message, code } = fields;
    if (typeof name !== 'string' || typeof message !== 'string') throw malformed('Error');
    const error = this.#enter(slot, new (ERROR_TYPES.get(name) ?? Error)(message));
    if (error.name !== name) defineHidden(error, 'name', name);
    // The stack would show this decoder's frames, which tell of the receiver, so it is left empty.
    defineHidden(error, 'stack', `${name}: ${message}`);
    if (typeof code === 'string') setOwn(error, 'code', code);
    if (Object.hasOwn(fields, 'cause')) {
      defineHidden(error, 'cause', this.decode(fields.cause, depth));
    }
    return error;
  }

  #decodeMap(entries: unknown[], depth: number, slot: number): Map<unknown, unknown> {
    const map = this.#enter(slot, new Map<unknown, unknown>());
    for (const entry of entries) {
      if (!isPair(entry)) throw malformed('Map');
      map.set(this.decode(entry[0], depth), this.decode(entry[1], depth));
    }
    return map;
  }

  #decodeSet(items: unknown[], depth: number, slot: number): Set<unknown> {
    const set = this.#enter(slot, new Set<unknown>());
    for (const item of items) set.add(this.decode(item, depth));
    return set;
  }

  #decodeBytes(tag: string, text: unknown): ArrayBuffer | ArrayBufferView {
    if (typeof text !== 'string' || text.length % 4 !== 0) throw malformed(tag);
    const bytes = (this.#hooks.fromBase64 ?? fromBase64)(text);
    if (bytes.length !== decodedSize(text)) throw malformed(tag);
    const isWhole = bytes.length === bytes.buffer.byteLength;
    const buffer = (isWhole ? bytes : new Uint8Array(bytes)).buffer as ArrayBuffer;
    const View = VIEW_TYPES.get(tag);
    try {
      return View ? new View(buffer) : buffer;
    } catch {
      throw malformed(tag);
    }
  }

  #decodeCustom(tag: string, payload: unknown, depth: number): unknown {
    const value = this.#hooks.decode?.(tag, this.decode(payload, depth));
    if (value !== undefined) return value;
    throw cloneError(`there is no tag named ${JSON.stringify(tag.slice(0, 64))}`);
  }
}
