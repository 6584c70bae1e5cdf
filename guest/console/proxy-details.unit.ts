// The inspector's `getProxyDetails`: see guest/build/bundle.mjs.
import { proxyParts } from '../values/brands.ts';

/** A Proxy's target and handler, or without `showProxy` its target alone. */
export function proxyDetails(value: unknown, showProxy: boolean): unknown {
  const parts = proxyParts(value);
  return showProxy ? parts : parts?.[0];
}
