// Errors with the codes that Node gives them.

export const withCode = <Type extends Error>(code: string, error: Type): Type =>
  Object.assign(error, { code });

export const wrongType = (name: string, expected: string, value: unknown): TypeError =>
  withCode(
    'ERR_INVALID_ARG_TYPE',
    new TypeError(
      `The "${name}" argument must be ${expected}. Received ${value === null ? value : typeof value}`,
    ),
  );

export const outOfRange = (name: string, range: string, value: unknown): RangeError =>
  withCode(
    'ERR_OUT_OF_RANGE',
    new RangeError(
      `The value of "${name}" is out of range. It must be ${range}. Received ${value}`,
    ),
  );

export function checkInteger(name: string, value: unknown, least: number, most: number): number {
  if (typeof value !== 'number') throw wrongType(name, 'of type number', value);
  if (!Number.isInteger(value)) throw outOfRange(name, 'an integer', value);
  if (value < least || value > most) throw outOfRange(name, `>= ${least} and <= ${most}`, value);
  return value;
}

export function checkFunction(name: string, value: unknown): void {
  if (typeof value !== 'function') throw wrongType(name, 'of type function', value);
}

export function abortError(cause: unknown): Error {
  const error = withCode('ABORT_ERR', new Error('The operation was aborted', { cause }));
  return Object.defineProperty(error, 'name', { value: 'AbortError', writable: true });
}
