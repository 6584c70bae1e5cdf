/** What build.mjs and untyped packages provide. */
declare module '*?text' {
  const text: string;
  export default text;
}

declare module 'node-inspect-extracted' {
  export function inspect(value: unknown, options?: Record<string, unknown>): string;
  export function format(...values: unknown[]): string;
}
