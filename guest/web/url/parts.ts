// A URL as its serialized parts. Most URLs are already in that form, and need no parser.

export interface Parts {
  /** Everything before the query. */
  stem: string;
  origin: string;
  protocol: string;
  username: string;
  password: string;
  hostname: string;
  port: string;
  pathname: string;
  /** With its `?`, or empty. */
  query: string;
  /** With its `#`, or empty. */
  fragment: string;
}

export const parser = (): typeof import('./url-parser.unit.ts') => loadUnit('url-parser');

const NORMAL =
  /^((https?:)\/\/((?:[a-z\d-]+\.)*[a-z][a-z\d-]*|127\.0\.0\.1)(?::([1-9]\d{0,4}))?)(\/[\w!$%&'()*+,./:;=@~-]*)?(\?[\w!$%&()*+,./:;=?@[\]~-]*)?(#[\w!$%&'()*+,./:;=?@~-]*)?$/;

function splitNormal(input: string): Parts | undefined {
  const match = NORMAL.exec(input);
  if (!match) return undefined;
  const [, origin, protocol, hostname, port = '', pathname = '/', query = '', fragment = ''] =
    match;
  const mayChange =
    port === '80' ||
    port === '443' ||
    +port > 65535 ||
    hostname.includes('xn--') ||
    pathname.includes('/.') ||
    /%2e/i.test(pathname);
  if (mayChange) return undefined;
  return {
    stem: origin + pathname,
    origin,
    protocol,
    username: '',
    password: '',
    hostname,
    port,
    pathname,
    query,
    fragment,
  };
}

/** Undefined if it is no URL. */
export function parse(input: string, base?: string): Parts | undefined {
  if (base === undefined) return splitNormal(input) ?? parser().parse(input);
  const origin = splitNormal(base)?.origin;
  const isRooted = input[0] === '/' && input[1] !== '/';
  const normal = origin ? splitNormal(isRooted ? origin + input : input) : undefined;
  return normal ?? parser().parse(input, base);
}

export const hrefOf = ({ stem, query, fragment }: Parts): string => stem + query + fragment;
