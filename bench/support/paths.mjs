import { fileURLToPath } from 'node:url';

/** The path of a file in the release build. */
export const built = (name) => fileURLToPath(new URL(`../../build/${name}`, import.meta.url));
