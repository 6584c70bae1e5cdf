// atob and btoa, which throw this runtime's DOMException.
import { fromBase64, native, toBase64 } from './bytes.ts';
import { domException } from './idl.ts';

const SPACES = /[\t\n\f\r ]+/g;
const FOREIGN = /[^A-Za-z0-9+/]/;

export function btoa(data: unknown): string {
  const text = `${data}`;
  if (/[\u0100-\uffff]/.test(text))
    throw domException('Invalid character', 'InvalidCharacterError');
  return toBase64(new Uint8Array(native.encodeLatin1(text)));
}

export function atob(data: unknown): string {
  const text = `${data}`.replace(SPACES, '');
  const digits = text.length % 4 ? text : text.slice(0, -2) + text.slice(-2).replace(/==?$/, '');
  if (FOREIGN.test(digits)) throw domException('Invalid character', 'InvalidCharacterError');
  if (digits.length % 4 === 1) {
    throw domException(
      'The string to be decoded is not correctly encoded.',
      'InvalidCharacterError',
    );
  }
  return native.decodeLatin1(fromBase64(digits));
}
