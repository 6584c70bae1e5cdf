// Each package, installed and used by an ordinary user who cannot reach the checkout.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import test from 'node:test';
import { buildSync } from 'esbuild';
import { isSanitized, python, root } from '../support/hutch.mjs';
import { serveRegistry } from './registry.mjs';
import { Machine, build, shell } from './support.mjs';

const read = (...parts) => fs.readFileSync(path.join(...parts), 'utf8');
const { version } = JSON.parse(read(root, 'sdk/package.json'));
const skip = isSanitized() && 'packages are made of the release build';

const TYPED_APPLICATION = `
  import { createSandbox, defineFunctions, type RunResult } from 'hutch';
  import * as browser from 'hutch/browser';
  import { HutchExecutor } from 'hutch/codemode';
  const sandbox = await createSandbox({ caps: { timeoutMs: 1000 } });
  const functions = defineFunctions({ 'math.double': (n: number) => n * 2 });
  export const result: RunResult = await sandbox.run({ code: '1', functions });
  export const others = [new HutchExecutor({ sandbox }), await browser.createSandbox()];
  // @ts-expect-error: were the types lost, this would pass.
  await sandbox.run({ code: 1 });`;

test('the packages', { skip }, async (t) => {
  const machine = new Machine(t);
  const { scratch, home } = machine;
  const packages = scratch.path('packages');
  await shell(scratch, '"$PACKAGE" packages "$BUILD"', {
    env: { PACKAGE: `${root}/packaging/package.sh`, BUILD: build },
  });
  machine.addNode();
  machine.env.npm_config_registry = await serveRegistry(t, scratch, packages);

  await t.test('are tried by a user who is not root, and has no checkout', async () => {
    assert.notEqual(await machine.sh('id -u'), '0\n');
    assert.notEqual((await machine.exec('test', '-e', `${root}/Makefile`)).status, 0);
  });

  await t.test('each has the version, a checksum, and less than 20 MB', async () => {
    const names = fs.readdirSync(packages).filter((name) => name !== 'SHA256SUMS');
    const checked = await machine.sh(`cd ${packages}; sha256sum --check SHA256SUMS`);
    assert.equal(names.length, 7);
    for (const name of names) {
      assert.ok(name.includes(version) && checked.includes(`${name}: OK`), name);
      assert.ok(fs.statSync(path.join(packages, name)).size < 20e6, name);
    }
  });

  await t.test('the tarball works wherever it is unpacked, also through a link', async () => {
    await machine.sh(`for file in ${packages}/*.tar.gz; do tar -xf $file; done
      mv hutch-*-linux-* moved; ln -s moved/bin/hutch linked`);
    await machine.checkGateway(`${home}/linked`);
    await machine.checkLibrary(`${home}/moved`);
    assert.equal(await machine.sh('./linked --version'), `hutch ${version}\n`);
  });

  await t.test('programs and libraries are stripped', async () => {
    const files = 'moved/bin/hutch moved/libexec/hutch/hutch-worker moved/lib/libhutch.so';
    assert.doesNotMatch(await machine.sh(`readelf -SW ${files}`), /\.symtab|\.debug_/);
    assert.doesNotMatch(await machine.sh('readelf -SW moved/lib/libhutch.a'), /\.debug_/);
  });

  await t.test('the programs load no library, and libhutch only the C library', async () => {
    const programs = 'moved/bin/hutch moved/libexec/hutch/hutch-worker';
    assert.doesNotMatch(await machine.sh(`readelf -dlW ${programs}`), /NEEDED|INTERP/);
    const headers = await machine.sh('readelf -dW moved/lib/libhutch.so');
    const needed = Array.from(headers.matchAll(/NEEDED.*\[(lib\w+)/g), (m) => m[1]);
    assert.deepEqual(needed.sort(), ['libc', 'libm']);
  });

  await t.test('the notices cover what is linked and bundled', () => {
    const notices = read(home, 'moved/share/doc/hutch/NOTICES');
    const titles = Array.from(notices.matchAll(/^={80}\n([^\s,]+).*\n={80}$/gm), (m) => m[1]);
    const linked = `QuickJS brotli curl glibc icu libmicrohttpd libseccomp libunistring libuv1 libzstd
      nettle nghttp2 openssl postgresql-17 snowball sqlite3 zlib Apache-2.0 LGPL-2.1 LGPL-3`;
    const bundled = Object.keys(JSON.parse(read(root, 'package.json')).dependencies);
    assert.deepEqual(
      [...linked.split(/\s+/), ...bundled].filter((name) => !titles.includes(name)),
      [],
    );
    assert.match(notices, /Copyright .* Fabrice Bellard/);
  });

  await t.test("the wheel runs the README's example in a new virtual environment", async () => {
    const [wheel] = fs.readdirSync(packages).filter((name) => name.endsWith('.whl'));
    assert.match(wheel, RegExp(`-py3-none-manylinux2014_${os.machine()}\\.`));
    const [, example, shown] = /```python run\n([^`]* {2}# (.*\n))```/.exec(
      read(root, 'README.md'),
    );
    scratch.write('example.py', example);
    // pydantic and httpx come from the environment's base, so that no registry is needed.
    const script = `"$PYTHON" -m venv --system-site-packages --without-pip venv
      venv/bin/python -m pip install --quiet --no-index --root-user-action=ignore packages/*.whl
      unset HUTCH_BIN; PATH=/nowhere
      venv/bin/python example.py
      venv/bin/python -m hutch --version
      cd venv/lib/python*/site-packages/hutch; test -f py.typed -a -f _programs/share/doc/hutch/NOTICES`;
    const output = await shell(scratch, script, { env: { PYTHON: python } });
    assert.equal(output, `${shown}hutch ${version}\n`);
  });

  await t.test('the .deb files work', async () => {
    await machine.sh(`for file in ${packages}/*.deb; do dpkg-deb --extract $file deb; done`);
    await machine.checkGateway(`${home}/deb/usr/bin/hutch`);
    await machine.checkLibrary(`${home}/deb/usr`);
    await machine.sh(`cd deb/usr/share
      ls doc/hutch/copyright doc/libhutch-dev/copyright man/man1/hutch.1.gz zsh/vendor-completions/_hutch`);
  });

  const project = `${home}/project`;
  await t.test('the npm package works, as a library and as a command', () =>
    machine.checkNpmProject(),
  );

  await t.test('`init` prints an entry that suits how hutch was installed', async () => {
    const entryOf = async (...hutch) => {
      const printed = await machine.output(...hutch, 'init', '--force', 'hutch.json');
      const { command, args } = JSON.parse(printed).mcpServers.hutch;
      return [command, ...args.slice(0, args.indexOf('mcp'))];
    };
    assert.deepEqual(await entryOf('./linked'), [`${home}/moved/bin/hutch`]);
    assert.deepEqual(await entryOf('project/node_modules/.bin/hutch'), [
      `${project}/node_modules/hutch-linux-${process.arch}/bin/hutch`,
    ]);
    const throughNpx = await entryOf('npx', '-y', 'hutch');
    assert.deepEqual(throughNpx, ['npx', '-y', `hutch@${version}`]);
    await machine.checkGateway(...throughNpx);
  });

  await t.test('its README has an example that works', async () => {
    const readme = read(project, 'node_modules/hutch/README.md');
    scratch.write('home/project/example.js', /```js\n([^]*?)```/.exec(readme)[1]);
    assert.equal(await machine.sh('cd project; node example.js'), '42\n');
  });

  await t.test('its types compile in a new project', async () => {
    scratch.write('home/project/typed.ts', TYPED_APPLICATION);
    const flags = '--strict --noEmit --module nodenext --target es2022 --skipDefaultLibCheck';
    await shell(scratch, `"$TSC" ${flags} typed.ts`, {
      cwd: project,
      env: { TSC: `${root}/node_modules/.bin/tsc` },
    });
  });

  for (const [format, name] of Object.entries({ esm: 'app.mjs', cjs: 'app.cjs' })) {
    await t.test(`a bundle (${format}) finds the program, or says what to set`, async () => {
      const outfile = `${project}/out/${name}`;
      const options = { bundle: true, platform: 'node', logLevel: 'error', format, outfile };
      buildSync({ entryPoints: [`${project}/main.js`], ...options });
      assert.equal(await machine.sh(`cd project; node out/${name}`), '6\n');

      const alone = `cp project/out/${name} .; cd project; node ../${name}`;
      const { status, stderr } = await machine.exec('sh', '-c', alone);
      assert.equal(status, 1);
      assert.match(stderr, /SandboxUnavailable: .*hutch-linux-\w+, which a bundler.*Set HUTCH_BIN/);
      assert.equal(await machine.sh(`export HUTCH_BIN=$PWD/linked; ${alone}`), '6\n');
    });
  }

  await t.test('without its optional package, the command names it', async () => {
    await machine.sh('rm -r project/node_modules/hutch-linux-*');
    const { status, stderr } = await machine.exec('project/node_modules/.bin/hutch', '--version');
    assert.equal(status, 1);
    assert.match(stderr, /the package hutch-linux-\w+ is missing/);
  });
});
