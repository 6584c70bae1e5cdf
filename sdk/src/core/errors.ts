export type HutchErrorName =
  /** The sandbox cannot start, or is disposed. */
  | 'SandboxUnavailable'
  /** Its queue is full, or its store is out of reach: try again later. */
  | 'SandboxBusy'
  | 'InvalidConfig'
  | 'InvalidFunction'
  | 'InvalidRun'
  | 'UnknownRun'
  /** An answer to a call that does not wait, or one that contradicts an earlier answer. */
  | 'BadDecision';

/** A request that could not be carried out. Whatever a guest does is a run result instead. */
export class HutchError extends Error {
  override readonly name: HutchErrorName;

  constructor(name: HutchErrorName, message: string, options?: ErrorOptions) {
    super(message, options);
    this.name = name;
  }
}

/** All that a guest learns of a host's exception. */
export interface Thrown {
  name?: string;
  message: string;
  code?: string;
  /** Only a host module's function may give a path. */
  path?: string;
}

export function describeThrown(thrown: unknown, withPath = false): Thrown {
  try {
    if (typeof thrown !== 'object' || thrown === null) return { message: String(thrown) };
    const { name, message, code, path } = thrown as Record<string, unknown>;
    return {
      name: typeof name === 'string' ? name : undefined,
      message: typeof message === 'string' ? message : 'the host function failed',
      code: typeof code === 'string' || typeof code === 'number' ? String(code) : undefined,
      ...(withPath && typeof path === 'string' && { path }),
    };
  } catch {
    return { message: 'the host function failed' };
  }
}

/** Refuses anything but an object with only these keys, since a misspelt one may be a guard. */
export function checkKeys(
  object: unknown,
  known: ReadonlySet<string>,
  name: HutchErrorName,
  what: string,
): void {
  if (typeof object !== 'object' || object === null) {
    throw new HutchError(name, `${what} must be an object`);
  }
  for (const key of Object.keys(object)) {
    if (known.has(key)) continue;
    throw new HutchError(name, `${what} cannot have "${key}": use ${[...known].join(', ')}`);
  }
}

/** What a guest is told when a function's schema refuses its input. */
export const invalidInput = (fn: string, fault: string): Thrown => ({
  name: 'TypeError',
  message: `bad input for ${fn}: ${fault}`,
  code: 'INVALID_INPUT',
});
