import { atob, btoa } from '../web/base64.unit.ts';
import { Blob, File } from '../web/blob.unit.ts';
import { native, viewOf } from '../web/bytes.ts';
import { Buffer, INSPECT_MAX_BYTES, MAX_LENGTH } from './buffer-class.unit.ts';

const MAX_STRING_LENGTH = 2 ** 30 - 1;

export default {
  Buffer,
  Blob,
  File,
  atob,
  btoa,
  INSPECT_MAX_BYTES,
  constants: { MAX_LENGTH, MAX_STRING_LENGTH },
  kMaxLength: MAX_LENGTH,
  kStringMaxLength: MAX_STRING_LENGTH,
  isUtf8: (input: unknown): boolean => native.isUtf8(viewOf(input)),
  isAscii: (input: unknown): boolean => viewOf(input).every((byte) => byte < 0x80),
};
