// The name and the props of an entrypoint, which each request to it brings.
import { fromTagged, toTagged } from '../../values/clone.ts';
import { isCopied, packBindings } from './codec.ts';
import { Outgoing, type Request } from './messages.ts';
import { isObject } from './platform.ts';
import type { EntryPayload } from './protocol.ts';
import type { Session } from './session.ts';

export interface EntrypointOptions {
  props?: unknown;
  limits?: unknown;
}

/** Copies the data in the props deeply, and keeps the same stubs. */
export function copyProps({ platform }: Session, props: unknown): unknown {
  if (props === undefined) return undefined;
  if (platform.isPlain(props)) return JSON.parse(JSON.stringify(props));
  const kept: object[] = [];
  const tree = toTagged(props, {
    encode: (value) => (isCopied(value) ? undefined : ['Kept', kept.push(value) - 1]),
  });
  return fromTagged(tree, { decode: (_tag, index) => kept[index as number] });
}

/** Takes a snapshot of the props. Throws if they could not be sent. */
export function takeProps(session: Session, options: EntrypointOptions): unknown {
  if (!isObject(options)) throw new TypeError('options must be an object.');
  const { props } = options;
  if (props !== undefined) packBindings(new Outgoing(session), props, 'props');
  return copyProps(session, props);
}

export function addressTo(request: Request<unknown>, entry: string, props: unknown): void {
  const payload = request.payload as EntryPayload;
  payload.entry = entry;
  if (props !== undefined) payload.props = packBindings(request.message, props, 'props');
}
