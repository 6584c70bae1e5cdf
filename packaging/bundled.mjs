// Notes which npm packages a bundle holds, so that notices.mjs can collect their licences.
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

const PACKAGE_FOLDER = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;
const root = fileURLToPath(new URL('..', import.meta.url));

/** An esbuild plugin that writes the packages' folders to `file`. Several builds may share one. */
export function listBundled(file) {
  const folders = new Set();
  return {
    name: 'list-bundled',
    setup({ initialOptions, onEnd }) {
      initialOptions.metafile = true;
      onEnd(({ metafile }) => {
        for (const input of Object.keys(metafile?.inputs ?? {})) {
          const whole = path.resolve(initialOptions.absWorkingDir ?? '', input);
          const [folder] = PACKAGE_FOLDER.exec(path.relative(root, whole)) ?? [];
          if (folder) folders.add(folder);
        }
        fs.mkdirSync(path.dirname(file), { recursive: true });
        fs.writeFileSync(file, JSON.stringify([...folders].sort()));
      });
    },
  };
}
