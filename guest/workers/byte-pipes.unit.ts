// Cloudflare's two transform streams, which take text or any kind of buffer and give bytes.
import { utf8, viewOf } from '../web/bytes.ts';
import { defineInterface } from '../web/idl.ts';
import { TransformStream } from '../web/streams.unit.ts';

class BytePipe extends TransformStream<unknown, Uint8Array> {
  constructor(length?: number) {
    let written = 0;
    const misfit = (): Error => new TypeError(`The stream must have exactly ${length} bytes.`);
    super({
      transform(chunk, out) {
        const bytes = typeof chunk === 'string' ? utf8(chunk) : viewOf(chunk, 'A chunk').slice();
        if ((written += bytes.length) > (length ?? Infinity)) throw misfit();
        if (bytes.length > 0) out.enqueue(bytes);
      },
      flush() {
        if (written < (length ?? 0)) throw misfit();
      },
    });
  }
}

export class IdentityTransformStream extends BytePipe {
  constructor() {
    super();
  }
}
defineInterface(IdentityTransformStream, 'IdentityTransformStream');

export class FixedLengthStream extends BytePipe {
  constructor(given: number | bigint) {
    const length = Number(given);
    if (!Number.isSafeInteger(length) || length < 0)
      throw new TypeError('The length must be a whole number that is not negative.');
    super(length);
  }
}
defineInterface(FixedLengthStream, 'FixedLengthStream');
