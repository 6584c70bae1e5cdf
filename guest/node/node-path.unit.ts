// POSIX paths, in a process whose working directory is `/workspace`.
import path from 'path-browserify';

const { format, resolve } = path;

export { path };
export default Object.assign(path, {
  resolve: (...paths: string[]): string => resolve('/workspace', ...paths),
  // The package is older than Node's rule that an extension gets its dot.
  format: (parts: { ext?: string }): string =>
    format(parts?.ext && parts.ext[0] !== '.' ? { ...parts, ext: `.${parts.ext}` } : parts),
  toNamespacedPath: (name: string): string => name,
});
