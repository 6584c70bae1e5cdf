// As much of node:assert/strict as the SDK's suite uses, for a page.

const show = (value) =>
  String(JSON.stringify(value, (_, item) => (typeof item === 'bigint' ? `${item}n` : item)));

/** What an object holds beside its properties. */
function contents(value) {
  if (value instanceof Map || value instanceof Set) return [...value];
  if (value instanceof ArrayBuffer) return [...new Uint8Array(value)];
  if (ArrayBuffer.isView(value))
    return [...new Uint8Array(value.buffer, value.byteOffset, value.byteLength)];
  if (value instanceof RegExp || value instanceof Error) return String(value);
  if (Array.isArray(value)) return value.length;
  return [Date, Number, String, Boolean, BigInt].some((box) => value instanceof box)
    ? value.valueOf()
    : null;
}

function isDeepEqual(a, b) {
  if (Object(a) !== a || Object(b) !== b || a === b) return Object.is(a, b);
  return (
    Object.getPrototypeOf(a) === Object.getPrototypeOf(b) &&
    Object.keys(a).length === Object.keys(b).length &&
    Object.keys(a).every((key) => Object.hasOwn(b, key) && isDeepEqual(a[key], b[key])) &&
    isDeepEqual(contents(a), contents(b))
  );
}

export function ok(holds, message = 'it is not so') {
  if (!holds) throw new Error(message);
}

const comparing =
  (test) =>
  (actual, expected, note = '') =>
    test(actual, expected) || ok(false, `got ${show(actual)}, expected ${show(expected)} ${note}`);

export const equal = comparing(Object.is);
export const deepEqual = comparing(isDeepEqual);
export const match = (text, pattern) => ok(pattern.test(text), `${text} does not match ${pattern}`);
export const doesNotMatch = (text, pattern) =>
  ok(!pattern.test(text), `${text} matches ${pattern}`);

function checkError(error, expected) {
  for (const [key, wanted] of Object.entries(expected)) {
    (wanted instanceof RegExp ? match : equal)(error[key], wanted);
  }
}

export function throws(action, expected) {
  try {
    action();
  } catch (error) {
    return checkError(error, expected);
  }
  ok(false, 'nothing was thrown');
}

export const rejects = (promise, expected) =>
  promise.then(
    () => ok(false, 'it was not rejected'),
    (error) => checkError(error, expected),
  );
