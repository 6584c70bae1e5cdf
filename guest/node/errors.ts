// Errors with the codes and the wording that Node gives them.
import { inspect } from './inspect.ts';

export const withCode = <Type extends Error>(code: string, error: Type): Type =>
  Object.assign(error, { code });

function describe(value: unknown): string {
  if (value === null || value === undefined) return `${value}`;
  if (typeof value === 'function') return `function ${value.name}`;
  if (typeof value === 'object') return `an instance of ${value.constructor?.name ?? 'Object'}`;
  const isLong = typeof value === 'string' && value.length > 28;
  return `type ${typeof value} (${inspect(isLong ? `${value.slice(0, 25)}...` : value)})`;
}

export const wrongType = (name: string, expected: string, value: unknown): TypeError =>
  withCode(
    'ERR_INVALID_ARG_TYPE',
    new TypeError(`The "${name}" argument must be ${expected}. Received ${describe(value)}`),
  );

export const wrongValue = (name: string, value: unknown, reason = 'is invalid'): TypeError =>
  withCode(
    'ERR_INVALID_ARG_VALUE',
    new TypeError(`The argument '${name}' ${reason}. Received ${inspect(value)}`),
  );

export const outOfRange = (name: string, range: string, value: unknown): RangeError =>
  withCode(
    'ERR_OUT_OF_RANGE',
    new RangeError(
      `The value of "${name}" is out of range. It must be ${range}. Received ${value}`,
    ),
  );

export function outOfBounds(name?: string): RangeError {
  const message = name
    ? `"${name}" is outside of buffer bounds`
    : 'Attempt to access memory outside buffer bounds';
  return withCode('ERR_BUFFER_OUT_OF_BOUNDS', new RangeError(message));
}

export function checkNumber(name: string, value: unknown, least: number, most = Infinity): number {
  if (typeof value !== 'number') throw wrongType(name, 'of type number', value);
  if (value >= least && value <= most) return value;
  throw outOfRange(name, most < Infinity ? `>= ${least} and <= ${most}` : `>= ${least}`, value);
}

export function checkInteger(
  name: string,
  value: unknown,
  least: number,
  most = Number.MAX_SAFE_INTEGER,
): number {
  if (typeof value === 'number' && !Number.isInteger(value))
    throw outOfRange(name, 'an integer', value);
  return checkNumber(name, value, least, most);
}

export function checkString(name: string, value: unknown): string {
  if (typeof value === 'string') return value;
  throw wrongType(name, 'of type string', value);
}

export function checkFunction(name: string, value: unknown): void {
  if (typeof value !== 'function') throw wrongType(name, 'of type function', value);
}

export function checkSignal(name: string, value: unknown): void {
  if (typeof value !== 'object' || value === null || !('aborted' in value))
    throw wrongType(name, 'an instance of AbortSignal', value);
}

export function abortError(cause: unknown): Error {
  const error = withCode('ABORT_ERR', new Error('The operation was aborted', { cause }));
  return Object.defineProperty(error, 'name', { value: 'AbortError', writable: true });
}
