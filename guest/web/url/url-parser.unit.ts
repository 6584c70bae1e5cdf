// The URL Standard's parser, for what parts.ts cannot split as it stands.
import * as standard from 'whatwg-url/lib/url-state-machine.js';
import type { Parts } from './parts.ts';

type UrlRecord = standard.UrlRecord;

function toParts(url: UrlRecord): Parts {
  return {
    stem: standard.serializeURL({ ...url, query: null, fragment: null }),
    origin: standard.serializeURLOrigin(url),
    protocol: `${url.scheme}:`,
    username: url.username,
    password: url.password,
    hostname: url.host === null ? '' : standard.serializeHost(url.host),
    port: `${url.port ?? ''}`,
    pathname: standard.serializePath(url),
    query: url.query === null ? '' : `?${url.query}`,
    fragment: url.fragment === null ? '' : `#${url.fragment}`,
  };
}

export function parse(input: string, base?: string): Parts | undefined {
  const baseURL = base === undefined ? undefined : standard.basicURLParse(base);
  const url = baseURL === null ? null : standard.basicURLParse(input, { baseURL });
  return url ? toParts(url) : undefined;
}

function reparse(url: UrlRecord, stateOverride: string, input: string): void {
  standard.basicURLParse(input, { url, stateOverride });
}

const setters = {
  protocol: (url, value) => reparse(url, 'scheme start', `${value}:`),
  username(url, value) {
    if (!standard.cannotHaveAUsernamePasswordPort(url)) standard.setTheUsername(url, value);
  },
  password(url, value) {
    if (!standard.cannotHaveAUsernamePasswordPort(url)) standard.setThePassword(url, value);
  },
  host(url, value) {
    if (!standard.hasAnOpaquePath(url)) reparse(url, 'host', value);
  },
  hostname(url, value) {
    if (!standard.hasAnOpaquePath(url)) reparse(url, 'hostname', value);
  },
  port(url, value) {
    if (standard.cannotHaveAUsernamePasswordPort(url)) return;
    if (value) reparse(url, 'port', value);
    else url.port = null;
  },
  pathname(url, value) {
    if (standard.hasAnOpaquePath(url)) return;
    url.path = [];
    reparse(url, 'path start', value);
  },
  search(url, value) {
    url.query = value ? '' : null;
    if (value) reparse(url, 'query', value.replace(/^\?/, ''));
  },
  hash(url, value) {
    url.fragment = value ? '' : null;
    if (value) reparse(url, 'fragment', value.replace(/^#/, ''));
  },
} satisfies Record<string, (url: UrlRecord, value: string) => void>;

export type Field = keyof typeof setters;

/** What the URL becomes when a field is assigned. */
export function assign(href: string, field: Field, value: string): Parts {
  const url = standard.basicURLParse(href)!;
  setters[field](url, value);
  return toParts(url);
}
