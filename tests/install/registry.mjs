// A local npm registry, so that the real npm installs the packages as it would once they are published.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { root } from '../support/hutch.mjs';

const tar = (...args) => execFileSync('tar', args, { encoding: 'utf8' });

/** The SDK's dependencies, as tarballs made from this checkout's copies. */
function packDependencies(scratch) {
  const { dependencies } = JSON.parse(fs.readFileSync(`${root}/sdk/package.json`));
  return Object.keys(dependencies).map((name) => {
    const file = scratch.path(`${path.basename(name)}.tgz`);
    tar('-czf', file, '-C', `${root}/node_modules/${name}`, '--transform', 's|^\\.|package|', '.');
    return file;
  });
}

/** Serves the .tgz files of a folder until the test ends, and returns the registry's URL. */
export async function serveRegistry(t, scratch, folder) {
  const own = fs.readdirSync(folder).filter((name) => name.endsWith('.tgz'));
  const tarballs = [...own.map((name) => path.join(folder, name)), ...packDependencies(scratch)];
  const routes = new Map();
  const server = http.createServer((request, response) => {
    const body = routes.get(decodeURIComponent(request.url));
    response.writeHead(body ? 200 : 404).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());

  const url = `http://127.0.0.1:${server.address().port}`;
  for (const file of tarballs) {
    const manifest = JSON.parse(tar('-xzOf', file, 'package/package.json'));
    const { name, version } = manifest;
    const versions = { [version]: { ...manifest, dist: { tarball: `${url}/${name}.tgz` } } };
    routes.set(`/${name}`, JSON.stringify({ name, 'dist-tags': { latest: version }, versions }));
    routes.set(`/${name}.tgz`, fs.readFileSync(file));
  }
  return url;
}
