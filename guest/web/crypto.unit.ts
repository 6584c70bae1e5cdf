// The `crypto` global.
import { host } from '../core/core.unit.ts';
import { toHex, viewOf } from './bytes.ts';
import { defineInterface, domException, tagOf } from './idl.ts';

type Subtle = typeof import('./subtle.unit.ts');

const MAX_RANDOM_BYTES = 65536;

class Crypto {
  get subtle(): Subtle['subtle'] {
    return loadUnit<Subtle>('subtle').subtle;
  }

  getRandomValues<View extends ArrayBufferView>(array: View): View {
    if (!ArrayBuffer.isView(array) || !/int/i.test(tagOf(array)!)) {
      throw domException(
        'The data argument must be an integer-type TypedArray',
        'TypeMismatchError',
      );
    }
    if (array.byteLength > MAX_RANDOM_BYTES) {
      throw domException('The requested length exceeds 65,536 bytes', 'QuotaExceededError');
    }
    host.fillRandom(viewOf(array));
    return array;
  }

  randomUUID(): string {
    const bytes = new Uint8Array(16);
    host.fillRandom(bytes);
    bytes[6] = 0x40 | (bytes[6] & 0x0f);
    bytes[8] = 0x80 | (bytes[8] & 0x3f);
    const hex = toHex(bytes);
    return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`;
  }
}
defineInterface(Crypto, 'Crypto');

export const crypto = new Crypto();
