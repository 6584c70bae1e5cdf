import { defineInterface, isObject } from './idl.ts';

const LEGACY_CODES: Record<string, number | undefined> = {
  IndexSizeError: 1,
  HierarchyRequestError: 3,
  WrongDocumentError: 4,
  InvalidCharacterError: 5,
  NoModificationAllowedError: 7,
  NotFoundError: 8,
  NotSupportedError: 9,
  InUseAttributeError: 10,
  InvalidStateError: 11,
  SyntaxError: 12,
  InvalidModificationError: 13,
  NamespaceError: 14,
  InvalidAccessError: 15,
  TypeMismatchError: 17,
  SecurityError: 18,
  NetworkError: 19,
  AbortError: 20,
  URLMismatchError: 21,
  QuotaExceededError: 22,
  TimeoutError: 23,
  InvalidNodeTypeError: 24,
  DataCloneError: 25,
};

export class DOMException extends Error {
  constructor(message: unknown = '', options: string | { name?: string; cause?: unknown } = {}) {
    const fields = isObject(options) ? options : { name: `${options}` };
    super(`${message}`, fields);
    const value = `${fields.name ?? 'Error'}`;
    Object.defineProperty(this, 'name', { value, configurable: true });
  }

  get code(): number {
    return Object.hasOwn(LEGACY_CODES, this.name) ? LEGACY_CODES[this.name]! : 0;
  }
}
defineInterface(DOMException, 'DOMException');

// AbortError is ABORT_ERR, and so on.
for (const [name, value] of Object.entries(LEGACY_CODES)) {
  const words = name
    .slice(0, -2)
    .replace('InUse', 'Inuse')
    .split(/(?=[A-Z][a-z])/);
  const constant = words.join('_').toUpperCase();
  Object.defineProperty(DOMException, constant, { value });
  Object.defineProperty(DOMException.prototype, constant, { value });
}
