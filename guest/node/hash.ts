// What `createHash` and `createHmac` return.
import type { Done, Duplex } from 'readable-stream/lib/stream.js';
import { defineVisible } from '../core/core.unit.ts';
import { isBufferSource, viewOf } from '../web/bytes.ts';
import { hashes, type HashState } from '../web/hashes.ts';
import { Buffer } from './buffer-class.unit.ts';
import { encode } from './encodings.ts';
import { withCode, wrongType } from './errors.ts';

export function toBytes(name: string, data: unknown, encoding?: string): Uint8Array {
  if (typeof data === 'string') return encode(data, encoding || undefined);
  if (isBufferSource(data)) return viewOf(data);
  throw wrongType(name, 'of type string or an instance of Buffer, TypedArray, or DataView', data);
}

/** A hash is also a Transform stream. That is rare, so node:stream loads only when it is needed. */
class LazyTransform {}

export class Hash extends LazyTransform {
  #state: HashState | undefined;

  constructor(state: HashState) {
    super();
    this.#state = state;
  }

  get #open(): HashState {
    if (this.#state) return this.#state;
    throw withCode('ERR_CRYPTO_HASH_FINALIZED', new Error('Digest already called'));
  }

  update(data: unknown, encoding?: string): this {
    hashes.update(this.#open, toBytes('data', data, encoding));
    return this;
  }

  copy(): Hash {
    return new Hash(hashes.copy(this.#open));
  }

  digest(encoding?: string): Buffer | string {
    const sum = Buffer.from(hashes.finish(this.#open));
    this.#state = undefined;
    return encoding && encoding !== 'buffer' ? sum.toString(encoding) : sum;
  }

  _transform(chunk: Uint8Array, _encoding: string, done: Done): void {
    this.update(chunk);
    done();
  }

  /** As in Node, `digest` can still be called once the stream has ended. */
  _flush(this: Hash & Duplex, done: Done): void {
    this.push(this.copy().digest());
    done();
  }
}

const transformClass = (): new () => Duplex =>
  loadUnit<typeof import('./node-stream.unit.ts')>('node-stream').Stream.Transform;

// prettier-ignore
const STREAM_METHODS = [
  'addListener', 'destroy', 'emit', 'end', 'on', 'once', 'pipe', 'read', 'setEncoding', 'write',
  Symbol.asyncIterator,
];
for (const key of STREAM_METHODS) {
  Object.defineProperty(LazyTransform.prototype, key, {
    get() {
      Object.setPrototypeOf(LazyTransform.prototype, transformClass().prototype);
      return transformClass().prototype[key];
    },
  });
}

const STREAM_STATE = ['_readableState', '_writableState'];
for (const key of STREAM_STATE) {
  Object.defineProperty(LazyTransform.prototype, key, {
    get(this: Hash & Duplex) {
      // Reading a method links the prototypes, which the constructor tests for.
      void this.on;
      for (const name of STREAM_STATE) defineVisible(this, name, undefined);
      Reflect.apply(transformClass(), this, []);
      return Reflect.get(this, key);
    },
  });
}
