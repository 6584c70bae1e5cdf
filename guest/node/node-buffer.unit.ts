import { atob, btoa } from '../web/base64.unit.ts';
import { Blob, File } from '../web/blob.unit.ts';
import { native, viewOf } from '../web/bytes.ts';
import { Buffer, inspectSettings, MAX_LENGTH } from './buffer-class.unit.ts';
import { encodingNamed, isEncoding } from './encodings.ts';
import { checkNumber, withCode, wrongType } from './errors.ts';

const MAX_STRING_LENGTH = 2 ** 30 - 1;

/** The encodings that `transcode` takes, and the characters that each cannot hold. */
const UNENCODABLE: Record<string, RegExp | null> = {
  ascii: /[\u{80}-\u{10ffff}]/gu,
  latin1: /[\u{100}-\u{10ffff}]/gu,
  utf16le: null,
  utf8: null,
};

function transcode(source: Uint8Array, from: string, to: string): Buffer {
  if (!(source instanceof Uint8Array))
    throw wrongType('source', 'an instance of Buffer or Uint8Array', source);
  const [input, output] = [from, to].map((name) => {
    const encoding = isEncoding(name) && encodingNamed(name);
    if (encoding && encoding.name in UNENCODABLE) return encoding;
    const error = new Error('Unable to transcode Buffer [U_ILLEGAL_ARGUMENT_ERROR]');
    throw withCode('U_ILLEGAL_ARGUMENT_ERROR', error);
  });
  const text = input.decode(source);
  const unencodable = UNENCODABLE[output.name];
  return Buffer.from(output.encode(unencodable ? text.replace(unencodable, '?') : text));
}

export default {
  Buffer,
  SlowBuffer: Buffer.allocUnsafeSlow,
  Blob,
  File,
  atob,
  btoa,
  get INSPECT_MAX_BYTES(): number {
    return inspectSettings.maxBytes;
  },
  set INSPECT_MAX_BYTES(count: number) {
    inspectSettings.maxBytes = checkNumber('INSPECT_MAX_BYTES', count, 0);
  },
  constants: { MAX_LENGTH, MAX_STRING_LENGTH },
  kMaxLength: MAX_LENGTH,
  kStringMaxLength: MAX_STRING_LENGTH,
  isUtf8: (input: unknown): boolean => native.isUtf8(viewOf(input)),
  isAscii: (input: unknown): boolean => !/[\x80-\xff]/.test(native.decodeLatin1(viewOf(input))),
  transcode,
};
