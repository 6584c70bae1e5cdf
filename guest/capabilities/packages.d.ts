// What is used of packages that come without types.

declare module 'picomatch/posix' {
  function picomatch(patterns: string | string[], options: object): (path: string) => boolean;
  namespace picomatch {
    /** Splits a pattern into the path that it starts with, and the rest. */
    function scan(pattern: string, options: object): { base: string; glob: string };
  }
  export default picomatch;
}
