// Projects with packages: made-up ones in a scratch folder, and the real ones of this repository.
import { openSandbox } from '../sdk/support.mjs';
import { root, Scratch } from '../support/hutch.mjs';

/** The `packages` of a config that stands elsewhere than this repository's node_modules. */
export const installedHere = (...names) => ({ names, folder: root });

/** A sandbox whose cache of compiled packages starts empty, and is not the user's own. */
export function openWithOwnCache(t, scratch, options) {
  const { XDG_CACHE_HOME, XDG_STATE_HOME } = scratch.env;
  Object.assign(process.env, { XDG_CACHE_HOME, XDG_STATE_HOME });
  return openSandbox(t, options);
}

export class Project extends Scratch {
  /** `name` may be a way such as `a/node_modules/b`. */
  install(name, files, manifest = {}) {
    const own = name.split('node_modules/').at(-1);
    this.write(`node_modules/${name}/package.json`, { name: own, version: '1.0.0', ...manifest });
    for (const [file, content] of Object.entries(files))
      this.write(`node_modules/${name}/${file}`, content);
  }

  /** The value of a program that may import those packages. */
  using(packages, code) {
    return this.value(code, { config: { packages } });
  }

  /** For each specifier, the code and message of its import's error, or its default export. */
  outcomes(packages, specifiers) {
    return this.using(
      packages,
      `const outcomes = [];
      for (const name of ${JSON.stringify(specifiers)})
        outcomes.push(await import(name).then((all) => all.default, (e) => e.code + ': ' + e.message));
      return outcomes;`,
    );
  }
}
