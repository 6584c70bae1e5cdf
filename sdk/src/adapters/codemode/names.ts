/** The names that code written against @cloudflare/codemode's declarations expects. */
import { RESERVED } from '../../core/declarations/names.ts';

/** The names that Cloudflare's executor reserves, so that code stays portable, and `__hutch`. */
const TAKEN = new Set(
  `Promise setTimeout Error console WorkerEntrypoint CodeExecutor __dispatchers __connectors __logs
  __CODEMODE_BINARY_TAG __bytesToBase64 __base64ToBytes __encodeCodemodeValue __decodeCodemodeValue
  __stringifyForCodemode __parseForCodemode __hutch`.split(/\s+/),
);

export function sanitizeToolName(name: string): string {
  const word = name.replace(/[-.\s]/g, '_').replace(/[^\w$]/g, '');
  if (word === '' || /^\d/.test(word)) return `_${word}`;
  return RESERVED.has(word) ? `${word}_` : word;
}

/** These names are written into the program, so each must be a bare identifier. */
export function checkNamespaces(names: string[]): void {
  const seen = new Set<string>();
  for (const name of names) {
    if (typeof name !== 'string' || !/^[A-Za-z_$][\w$]*$/.test(name)) {
      throw new Error(`The name "${name}" is not a valid JavaScript identifier`);
    }
    if (TAKEN.has(name)) throw new Error(`The name "${name}" is reserved`);
    if (seen.has(name)) throw new Error(`Duplicate name "${name}"`);
    seen.add(name);
  }
}
