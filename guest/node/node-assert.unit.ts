// assert and assert/strict. A generated message shows both values, without Node's line diff.
import { isDeepEqual, isDeepStrictEqual, looselyEqual } from './deep-equal.unit.ts';
import { checkFunction, wrongType } from './errors.ts';
import { inspect } from './inspect.ts';

type Message = string | Error | undefined;
type Fields = Record<string, unknown>;
type Outcome = { thrown: unknown } | undefined;

interface Failure {
  message?: string;
  actual?: unknown;
  expected?: unknown;
  operator?: string;
}

const show = (value: unknown): string => inspect(value, { depth: 8 });

class AssertionError extends Error {
  constructor({ message, actual, expected, operator }: Failure) {
    super(message ?? `${show(actual)} ${operator} ${show(expected)}`);
    Object.defineProperty(this, 'name', {
      value: 'AssertionError',
      writable: true,
      configurable: true,
    });
    Object.assign(this, {
      generatedMessage: !message,
      code: 'ERR_ASSERTION',
      actual,
      expected,
      operator,
    });
  }
}

/** Throws the caller's message if there is one, else the failure's. */
function raise(message: Message, failure: Failure): never {
  if (message instanceof Error) throw message;
  const error = new AssertionError({ ...failure, message: message ?? failure.message });
  throw Object.assign(error, { generatedMessage: message === undefined });
}

function comparison(
  operator: string,
  holds: (a: unknown, b: unknown) => boolean,
  wording?: string,
  sign?: string,
) {
  return (actual: unknown, expected: unknown, message?: Message): void => {
    if (holds(actual, expected)) return;
    const generated =
      wording && `Expected values to be ${wording}:\n\n${show(actual)} ${sign} ${show(expected)}\n`;
    raise(message, { actual, expected, operator, message: generated });
  };
}

function matching(operator: string, wanted: boolean, wording: string) {
  return (actual: string, expected: RegExp, message?: Message): void => {
    if (!(expected instanceof RegExp)) throw wrongType('regexp', 'an instance of RegExp', expected);
    if (typeof actual === 'string' && expected.test(actual) === wanted) return;
    const generated = `The input ${wording} the regular expression ${expected}. Input:\n\n${show(actual)}\n`;
    raise(message, { actual, expected, operator, message: generated });
  };
}

/** `expected` is a class, a pattern, a test, or an object of properties. */
function isExpected(thrown: unknown, expected: unknown): boolean {
  if (expected instanceof RegExp) return expected.test(String(thrown));
  if (typeof expected === 'function') {
    if (expected.prototype && thrown instanceof expected) return true;
    return (
      expected !== Error && !(expected.prototype instanceof Error) && expected(thrown) === true
    );
  }
  const keys = Object.keys(expected as object);
  if (expected instanceof Error) keys.push('name', 'message');
  return keys.every((key) => {
    const [found, wanted] = [(thrown as Fields | undefined)?.[key], (expected as Fields)[key]];
    if (wanted instanceof RegExp && typeof found === 'string') return wanted.test(found);
    return key in Object(thrown) && isDeepStrictEqual(found, wanted);
  });
}

function demandFailure(
  operator: string,
  outcome: Outcome,
  expected: unknown,
  message: Message,
): void {
  if (typeof expected === 'string') return demandFailure(operator, outcome, undefined, expected);
  if (!outcome) {
    const name = (expected as Error | undefined)?.name;
    const missing = `Missing expected ${operator === 'throws' ? 'exception' : 'rejection'}`;
    raise(undefined, {
      expected,
      operator,
      message: `${missing}${name ? ` (${name})` : ''}${message ? `: ${message}` : '.'}`,
    });
  }
  if (!expected || isExpected(outcome.thrown, expected)) return;
  const generated = `The error is expected to match ${show(expected)}. Received:\n\n${show(outcome.thrown)}\n`;
  raise(message, { actual: outcome.thrown, expected, operator, message: generated });
}

function demandSuccess(
  operator: string,
  outcome: Outcome,
  expected: unknown,
  message: Message,
): void {
  if (typeof expected === 'string') return demandSuccess(operator, outcome, undefined, expected);
  if (!outcome) return;
  const actual = outcome.thrown as Error | undefined;
  if (expected && !isExpected(actual, expected)) throw actual;
  const unwanted = `Got unwanted ${operator === 'doesNotThrow' ? 'exception' : 'rejection'}`;
  const generated = `${unwanted}${message ? `: ${message}` : '.'}\nActual message: "${actual?.message}"`;
  raise(undefined, { actual, expected, operator, message: generated });
}

function attempt(run: () => unknown): Outcome {
  checkFunction('fn', run);
  try {
    run();
    return undefined;
  } catch (thrown) {
    return { thrown };
  }
}

function settle(work: Promise<unknown> | (() => Promise<unknown>)): Promise<Outcome> {
  const promise = typeof work === 'function' ? work() : work;
  if (typeof promise?.then !== 'function')
    throw wrongType('promiseFn', 'a Promise, or return one', promise);
  return promise.then(
    () => undefined,
    (thrown) => ({ thrown }),
  );
}

function ok(actual: unknown, message?: Message): void {
  if (actual) return;
  raise(message, {
    actual,
    expected: true,
    operator: '==',
    message: 'The expression evaluated to a falsy value',
  });
}

const methods = {
  AssertionError,
  ok,
  equal: comparison('==', looselyEqual),
  notEqual: comparison('!=', (a, b) => !looselyEqual(a, b)),
  strictEqual: comparison('strictEqual', Object.is, 'strictly equal', '!=='),
  notStrictEqual: comparison(
    'notStrictEqual',
    (a, b) => !Object.is(a, b),
    'strictly unequal',
    '===',
  ),
  deepEqual: comparison('deepEqual', isDeepEqual, 'loosely deep-equal', '!='),
  notDeepEqual: comparison(
    'notDeepEqual',
    (a, b) => !isDeepEqual(a, b),
    'loosely deep-unequal',
    '==',
  ),
  deepStrictEqual: comparison('deepStrictEqual', isDeepStrictEqual, 'strictly deep-equal', '!=='),
  notDeepStrictEqual: comparison(
    'notDeepStrictEqual',
    (a, b) => !isDeepStrictEqual(a, b),
    'strictly deep-unequal',
    '===',
  ),
  match: matching('match', true, 'did not match'),
  doesNotMatch: matching('doesNotMatch', false, 'was expected to not match'),
  fail: (message?: Message): never => raise(message, { operator: 'fail', message: 'Failed' }),
  ifError(actual: unknown): void {
    if (actual === null || actual === undefined) return;
    const message = `ifError got unwanted exception: ${(actual as Error).message ?? show(actual)}`;
    raise(undefined, { actual, expected: null, operator: 'ifError', message });
  },
  throws: (run: () => unknown, expected?: unknown, message?: Message) =>
    demandFailure('throws', attempt(run), expected, message),
  doesNotThrow: (run: () => unknown, expected?: unknown, message?: Message) =>
    demandSuccess('doesNotThrow', attempt(run), expected, message),
  rejects: async (work: Promise<unknown>, expected?: unknown, message?: Message) =>
    demandFailure('rejects', await settle(work), expected, message),
  doesNotReject: async (work: Promise<unknown>, expected?: unknown, message?: Message) =>
    demandSuccess('doesNotReject', await settle(work), expected, message),
};

const strict = Object.assign(ok.bind(undefined), methods, {
  equal: methods.strictEqual,
  notEqual: methods.notStrictEqual,
  deepEqual: methods.deepStrictEqual,
  notDeepEqual: methods.notDeepStrictEqual,
});
Object.assign(strict, { strict });

export default Object.assign(ok, methods, { strict });
