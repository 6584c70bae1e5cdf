// What whatwg-url gets in place of tr46: see guest/build/bundle.mjs.

export function toASCII(domain: string, options: object): string | null {
  if (!/[^ -~]|xn--/i.test(domain)) return domain.toLowerCase();
  return loadUnit<typeof import('./idna.unit.ts')>('idna').toASCII(domain, options);
}
