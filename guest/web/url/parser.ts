// The types of src/worker/natives/url.c. All text given to it must be well formed.

export const enum Field {
  Href,
  Protocol,
  Username,
  Password,
  Host,
  Hostname,
  Port,
  Pathname,
  Search,
  Hash,
  Origin,
}

/** What each getter of a URL gives, by `Field`. */
export type Fields = string[];

interface Natives {
  /** Undefined if the input or the base is no URL. */
  parse(input: string, base: string | undefined): Fields | undefined;
  /** The URL after that setter, or undefined if the setter refuses the value. */
  update(href: string, field: Exclude<Field, Field.Origin>, value: string): Fields | undefined;
  /** Decodes the Punycode in a host name. */
  toUnicode(host: string): string;
}

export const parser = /* @__PURE__ */ loadNatives<Natives>('url');
