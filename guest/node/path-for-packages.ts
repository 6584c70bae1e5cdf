// What a package gets for `node:path`: see guest/build/bundle.mjs.
export default loadUnit<typeof import('./node-path.unit.ts')>('node-path').default;
