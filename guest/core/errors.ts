// What the run result says of something that was thrown.
import { Error, String } from './builtins.ts';

export interface ErrorReport {
  name: string;
  message: string;
  line?: number;
  column?: number;
  stack?: string;
}

export function describeError(thrown: unknown): ErrorReport {
  if (!(thrown instanceof Error)) return { name: 'Error', message: String(thrown) };
  const place = /program:(\d+):(\d+)/.exec(thrown.stack ?? '');
  const { name, message, stack } = thrown;
  return { name, message, line: Number(place?.[1]), column: Number(place?.[2]), stack };
}
