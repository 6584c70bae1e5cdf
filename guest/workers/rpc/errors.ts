// Errors, as values and as the failure of a call.
import { defineHidden, setOwn } from '../../values/tags.ts';
import { Outgoing, type Connection, type Incoming } from './messages.ts';
import { isObject, web } from './platform.ts';
import type { Failure } from './protocol.ts';

type Fields = Record<string, unknown>;
export type ErrorParts = [name: string, message: string, fields: Fields, isDom: boolean];

const TYPES = new Map<string, ErrorConstructor>(
  Object.entries({
    Error,
    EvalError,
    RangeError,
    ReferenceError,
    SyntaxError,
    TypeError,
    URIError,
  }),
);
/** The engine sets these properties on every error, so they are not sent as extra fields. */
const NOT_SENT = ['name', 'message', 'stack'];

const isDomException = (error: object): boolean =>
  (error as Fields)[Symbol.toStringTag as never] === 'DOMException';
const isBuiltIn = (name: string): boolean => TYPES.has(name) || name === 'AggregateError';

export const cannotClone = (message: string): Error =>
  new web.DOMException(message, 'DataCloneError');

export function splitError({ features, platform }: Connection, error: Error): ErrorParts {
  const name = String(error.name);
  const message = String(error.message);
  if (isDomException(error)) return [name, message, {}, true];
  if (!features.richErrors) return [isBuiltIn(name) ? name : 'Error', message, {}, false];
  const fields: Fields = {};
  for (const key of Object.getOwnPropertyNames(error)) {
    // An application's libraries keep their requests, and so their keys, in their errors.
    const isSent = platform.isHost ? key === 'code' : !NOT_SENT.includes(key);
    if (isSent) setOwn(fields, key, (error as unknown as Fields)[key]);
  }
  return [name, message, fields, false];
}

export function joinError([name, message, fields, isDom]: ErrorParts): Error {
  if (typeof name !== 'string' || typeof message !== 'string')
    throw new Error('An RPC message holds a malformed error.');
  if (isDom) return new web.DOMException(message, name);
  const error =
    name === 'AggregateError'
      ? new AggregateError([], message)
      : new (TYPES.get(name) ?? Error)(message);
  if (error.name !== name) setOwn(error, 'name', name);
  for (const key of Object.keys(fields)) setOwn(error, key, fields[key]);
  // The stack would show this decoder's frames, so it is left empty.
  return defineHidden(error, 'stack', `${name}: ${message}`);
}

function describe(thrown: unknown): Failure {
  try {
    if (thrown instanceof Error) return { name: `${thrown.name}`, message: `${thrown.message}` };
    const message = isObject(thrown) ? `#<${thrown.constructor.name}>` : String(thrown);
    return { name: 'Error', message };
  } catch {
    return { name: 'Error', message: 'something was thrown that cannot be described' };
  }
}

export function packFailure(session: Connection, thrown: unknown): [Outgoing, Failure] {
  const failure = describe(thrown);
  const { name, message } = failure;
  try {
    if (isObject(thrown) && (session.features.richErrors || isDomException(thrown))) {
      const out = new Outgoing(session);
      return [out, { name, message, value: session.codec.pack(out, thrown, 'data') }];
    }
  } catch {
    // The error cannot be cloned, so only its name and message are sent.
  }
  const isKept = isBuiltIn(name) || session.features.richErrors;
  return [
    new Outgoing(session),
    isKept ? failure : { name: 'Error', message: `${name}: ${message}` },
  ];
}

export function unpackFailure(answer: Incoming): unknown {
  const { name, message, value, isThrown } = answer.payload as Failure;
  const thrown = value
    ? answer.session.codec.unpack(answer, value)
    : joinError([name, message, {}, false]);
  if (isThrown && typeof thrown === 'object' && thrown) setOwn(thrown, 'remote', true);
  return thrown;
}
