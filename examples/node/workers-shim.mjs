// @cloudflare/codemode imports `cloudflare:workers` for classes that an executor never uses. Register
// this resolve hook, with `register` from node:module, before importing the package on Node.
const CLASSES = ['DurableObject', 'RpcTarget', 'WorkerEntrypoint'];
const source = CLASSES.map((name) => `export class ${name} {}`).join('');

export function resolve(specifier, context, next) {
  if (specifier !== 'cloudflare:workers') return next(specifier, context);
  return { url: `data:text/javascript,${source}`, shortCircuit: true };
}
