// structuredClone. Unlike the codec in values/, it keeps views on one buffer together, and stacks.
import { defineHidden, language } from '../core/core.unit.ts';
import { setOwn, VIEW_TYPES } from '../values/tags.ts';
import { native } from './bytes.ts';
import { domException, tagOf } from './idl.ts';

type Fields = Record<string, unknown>;
type ViewType = new (buffer: unknown, offset: number, length: number) => object;

const ERROR_TYPES = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
const BOXES = [Number, String, Boolean, BigInt];
/** The tags of objects whose state is out of reach. */
const OPAQUE =
  /^(Promise|Symbol|Weak\w+|FinalizationRegistry|(Async)?Generator|.+ Iterator|URL(SearchParams)?|Headers|Request|Response|FormData|\w+Stream|Abort\w+)$/;

const refusal = (what: string): Error =>
  domException(`${what} could not be cloned.`, 'DataCloneError');

/** The copy of an object that holds no others, or undefined for any other. */
function copyLeaf(value: object): object | undefined {
  if (value instanceof Date) return new Date(value.getTime());
  if (value instanceof RegExp) return new RegExp(value.source, value.flags);
  if (value instanceof ArrayBuffer) return value.slice(0);
  if (value instanceof SharedArrayBuffer) return value;
  if (BOXES.some((box) => value instanceof box)) return Object(value.valueOf());

  const tag = tagOf(value) ?? '';
  if (OPAQUE.test(tag)) throw refusal(`#<${tag}>`);
  if (tag === 'DOMException') return domException((value as Error).message, (value as Error).name);
  if (tag !== 'Blob' && tag !== 'File') return undefined;
  const { Blob, File } = loadUnit<typeof import('./blob.unit.ts')>('blob');
  if (value instanceof File) return new File([value], value.name, value);
  return value instanceof Blob ? value.slice(0, value.size, value.type) : undefined;
}

class Cloner {
  readonly #copies = new Map<object, object>();

  clone(value: unknown): unknown {
    if (typeof value === 'function' || typeof value === 'symbol') throw refusal(String(value));
    if (typeof value !== 'object' || value === null) return value;
    return this.#copies.get(value) ?? this.#copy(value);
  }

  #enter<Copy extends object>(value: object, copy: Copy): Copy {
    this.#copies.set(value, copy);
    return copy;
  }

  #copy(value: object): object {
    if (Array.isArray(value)) return this.#copyFields(value, new Array(value.length));
    if (Object.getPrototypeOf(value) === Object.prototype) return this.#copyFields(value, {});
    const leaf = ArrayBuffer.isView(value) ? this.#copyView(value) : copyLeaf(value);
    if (leaf) return this.#enter(value, leaf);
    if (value instanceof Error) return this.#copyError(value);
    if (value instanceof Map) {
      const map = this.#enter(value, new Map());
      for (const [key, item] of [...value]) map.set(this.clone(key), this.clone(item));
      return map;
    }
    if (value instanceof Set) {
      const set = this.#enter(value, new Set());
      for (const item of [...value]) set.add(this.clone(item));
      return set;
    }
    return this.#copyFields(value, {});
  }

  #copyFields(value: object, copy: object): object {
    this.#enter(value, copy);
    for (const key of Object.keys(value)) setOwn(copy, key, this.clone((value as Fields)[key]));
    return copy;
  }

  #copyView(view: ArrayBufferView): object {
    const View = (VIEW_TYPES.get(tagOf(view)!) ?? Float16Array) as ViewType;
    const length = view instanceof DataView ? view.byteLength : (view as Uint8Array).length;
    return new View(this.clone(view.buffer), view.byteOffset, length);
  }

  #copyError(error: Error): Error {
    const Type = ERROR_TYPES.find(({ name }) => name === error.name) ?? Error;
    const copy = this.#enter(error, new Type(error.message));
    defineHidden(copy, 'stack', error.stack);
    if (Object.hasOwn(error, 'cause')) defineHidden(copy, 'cause', this.clone(error.cause));
    return copy;
  }
}

export function structuredClone(
  value: unknown,
  options?: { transfer?: Iterable<unknown> },
): unknown {
  const transfer = [...(options?.transfer ?? [])];
  if (!transfer.every((item) => item instanceof ArrayBuffer)) {
    throw domException('Only an ArrayBuffer can be transferred.', 'DataCloneError');
  }
  const copy = language.clonePlainData(value) ?? new Cloner().clone(value);
  for (const buffer of transfer) native.detach(buffer);
  return copy;
}
