/** Where a program can run: in this browser, or on the server. Both are the SDK's Sandbox. */
import { createSandbox, type Sandbox } from 'hutch/browser';
import { server } from '../shared/server.ts';

export type Place = 'browser' | 'server';

const opened = new Map<Place, Promise<Sandbox>>();

// A run that is under way keeps the sandbox that it has.
server.addEventListener('token', () => opened.delete('server'));

async function openServer(): Promise<Sandbox> {
  // The page's own request fails with advice on the token.
  await server.readStatus();
  return createSandbox({ url: server.url, token: server.token });
}

function open(place: Place): Promise<Sandbox> {
  if (place === 'server') return openServer();
  // A frame with a URL of its own does not inherit the page's policy.
  return createSandbox({ frameUrl: 'frame.html' });
}

/** One that failed to start is tried again the next time. */
export function sandboxAt(place: Place): Promise<Sandbox> {
  const sandbox = opened.get(place) ?? open(place);
  opened.set(place, sandbox);
  sandbox.catch(() => opened.delete(place));
  return sandbox;
}
