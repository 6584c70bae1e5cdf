// Each package, installed and used by an ordinary user who cannot reach the checkout.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import test from 'node:test';
import { root } from '../support/hutch.mjs';
import { Machine, build, shell } from './support.mjs';

const read = (...parts) => fs.readFileSync(path.join(...parts), 'utf8');
const manifest = JSON.parse(read(root, 'sdk/package.json'));
const isSanitized = read(build, 'CMakeCache.txt').includes('HUTCH_SANITIZE:BOOL=ON');
const skip = isSanitized && 'packages are made of the release build';

const APPLICATION = `
  import { createSandbox, defineFunctions } from 'hutch';
  const sandbox = await createSandbox({ configFile: '../hutch.json' });
  const functions = defineFunctions({ 'math.double': (n) => n * 2 });
  const code = 'math.double((await files.list_directory({ path: "." })).content.split("\\\\n").length)';
  console.log((await sandbox.run({ code, functions })).value);
  await sandbox.dispose();`;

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
  await shell(scratch, '"$PACKAGE" "$BUILD" packages', {
    env: { PACKAGE: `${root}/packaging/package.sh`, BUILD: build },
  });

  await t.test('are tried by a user who is not root, and has no checkout', async () => {
    assert.notEqual(await machine.sh('id -u'), '0\n');
    assert.notEqual((await machine.attempt(`test -e "${root}/Makefile"`)).status, 0);
  });

  await t.test('the tarball works wherever it is unpacked, also through a link', async () => {
    await machine.sh(`tar -xf ${packages}/hutch-*.tar.gz; mv hutch-*-linux-* moved
      ln -s moved/bin/hutch linked`);
    await machine.checkGateway(`${home}/linked`);
    await machine.checkLibrary(`${home}/moved`);
    assert.equal(await machine.sh('./linked --version'), `hutch ${manifest.version}\n`);
  });

  await t.test('programs and libraries are stripped', async () => {
    const files = 'moved/bin/hutch moved/libexec/hutch/hutch-worker moved/lib*/libhutch.so';
    assert.doesNotMatch(await machine.sh(`readelf -SW ${files}`), /\.symtab|\.debug_/);
    assert.doesNotMatch(await machine.sh('readelf -SW moved/lib*/libhutch.a'), /\.debug_/);
  });

  await t.test('the notices cover what is linked and bundled', () => {
    const notices = read(home, 'moved/share/doc/hutch/NOTICES');
    const titles = Array.from(notices.matchAll(/^={80}\n([^\s,]+).*\n={80}$/gm), (m) => m[1]);
    const linked = ['QuickJS', 'ICU', 'icu', 'glibc', 'libseccomp', 'nettle', 'LGPL-2.1', 'LGPL-3'];
    const bundled = Object.keys(JSON.parse(read(root, 'package.json')).dependencies);
    assert.deepEqual(
      [...linked, ...bundled].filter((name) => !titles.includes(name)),
      [],
    );
    assert.match(notices, /Copyright .* Fabrice Bellard/);
  });

  await t.test('the .deb works, and depends on each library that it loads', async () => {
    await machine.sh(`dpkg-deb --extract ${packages}/*.deb deb`);
    await machine.checkGateway(`${home}/deb/usr/bin/hutch`);
    await machine.checkLibrary(`${home}/deb/usr`);
    await machine.sh(`cd deb/usr/share
      ls doc/hutch/copyright man/man1/hutch.1.gz zsh/vendor-completions/_hutch`);

    const headers = await machine.sh('objdump -p deb/usr/bin/hutch deb/usr/lib/libhutch.so');
    const libraries = new Set(Array.from(headers.matchAll(/NEEDED +(lib\S+)/g), (m) => m[1]));
    const owners = await machine.sh(
      `dpkg-query -S ${[...libraries].map((l) => `'*/${l}'`).join(' ')}`,
    );
    const depends = (await machine.sh(`dpkg-deb --field ${packages}/*.deb Depends`)).split(
      /[\s,]+/,
    );
    for (const library of libraries) {
      const lines = owners.split('\n').filter((line) => line.endsWith(`/${library}`));
      assert.ok(
        lines.some((line) => depends.includes(line.split(':')[0])),
        `no dependency has ${library}`,
      );
      assert.ok(read(root, 'docs/install.md').includes(`\`${library.split('.')[0]}.so`), library);
    }
  });

  const project = `${home}/project`;
  await t.test('the npm package works, as a library and as a command', async () => {
    scratch.write('home/project/package.json', { type: 'module' });
    scratch.write('home/project/main.js', APPLICATION);
    // Given its dependencies as tarballs too, npm needs no registry.
    await shell(
      scratch,
      `for name in ${Object.keys(manifest.dependencies).join(' ')}; do
        tar -czf "../\${name##*/}.tgz" -C "$MODULES/$(dirname $name)" "\${name##*/}"
      done
      npm install --offline --no-audit --cache ../npm ../*.tgz ${packages}/*.tgz`,
      { cwd: project, env: { MODULES: `${root}/node_modules` } },
    );
    machine.handOver();
    assert.equal(await machine.sh('cd project; node main.js'), '6\n');
    await machine.checkGateway(`${project}/node_modules/.bin/hutch`);
  });

  await t.test('its README names the libraries, and has an example that works', async () => {
    const readme = read(project, 'node_modules/hutch/README.md');
    assert.match(readme, /`libuv\.so\.1`/);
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

  await t.test('it names a shared library that is missing', async () => {
    const file = `${project}/node_modules/hutch/dist/bin/hutch`;
    const bytes = fs.readFileSync(file);
    bytes.write('libstemmeX', bytes.indexOf('libstemmer.so'));
    fs.writeFileSync(file, bytes);
    const { status, stderr } = await machine.attempt('cd project; node main.js');
    assert.equal(status, 1);
    assert.match(stderr, /SandboxUnavailable: .* lacks shared libraries .*: libstemmeX\.so/);
  });
});
