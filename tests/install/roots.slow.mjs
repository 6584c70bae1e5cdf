// The packages of `make package`, used by an ordinary user on other systems. `make test-install` runs this.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import test from 'node:test';
import { createSandbox } from 'hutch';
import { Scratch, root } from '../support/hutch.mjs';
import { serveRegistry } from './registry.mjs';
import { RootMachine, SUITES, makeDebian } from './roots.mjs';
import { startServices } from './services.mjs';
import { build, shell } from './support.mjs';

const packages = `${build}/packages`;
const DEBIAN_AUTHORITIES = '/etc/ssl/certs/ca-certificates.crt';
const OTHER_AUTHORITIES = {
  Alpine: DEBIAN_AUTHORITIES,
  Fedora: '/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem',
  openSUSE: '/etc/ssl/ca-bundle.pem',
};

const unpackTarball = (scratch, folder) =>
  shell(scratch, 'mkdir -p "$TO"; tar -xf "$FROM"/hutch-*.tar.gz -C "$TO" --strip-components 1', {
    env: { FROM: packages, TO: folder },
  });

/** Each line names plug-ins, as Ubuntu's and Fedora's do. Debian's libnss_compat is really there to load. */
function useNameServer(machine, { address }) {
  const switches =
    'passwd: compat sss\nhosts: files compat mdns4_minimal [NOTFOUND=return] resolve\n';
  machine.writeSystemFile('/etc/nsswitch.conf', switches);
  machine.writeSystemFile('/etc/resolv.conf', `nameserver ${address}\n`);
}

function fetchPage(machine, hutch, { host, address }) {
  const code = `return (await fetch('https://${host}/')).text()`;
  return machine.exec(hutch, 'run', '--allow-net', `${host},${address}`, '-e', code);
}

/** Runs a program and keeps the run in the store, from which another process reads it. */
async function checkStore(machine, hutch, store) {
  const config = machine.scratch.write('store.json', { store });
  const { args, command } = machine.launch(hutch);
  const sandbox = await createSandbox({ program: [command, ...args], configFile: config });
  const functions = { send: { call: () => 'sent', approval: true } };
  const { runId, status } = await sandbox
    .run({ code: 'return await send()', functions, approval: { mode: 'later' } })
    .finally(() => sandbox.dispose());
  assert.equal(status, 'pending');
  assert.ok((await machine.output(hutch, 'runs', '--config', config)).includes(runId));
}

async function checkPrograms(machine, hutch, services) {
  const program = 'const n: number = 6; return n * 7';
  assert.equal(await machine.output(hutch, 'run', '-e', program), '42\n');
  const { stdout, stderr } = await fetchPage(machine, hutch, services);
  assert.equal(stdout, 'hello\n', stderr);
  await checkStore(machine, hutch, `${machine.home}/runs.db`);
  await checkStore(machine, hutch, services.store);
}

/** Builds deploy/Dockerfile on a base made of `system`, and gives the image's folder and settings. */
async function buildImage(t, system) {
  const scratch = new Scratch(t);
  await unpackTarball(scratch, scratch.path('programs'));
  const script = `
    buildah() { command buildah --root "$PWD/storage" --runroot "$PWD/run" --storage-driver vfs "$@"; }
    base=$(buildah from scratch)
    { buildah add "$base" "$SYSTEM" /; buildah commit --rm "$base" base
      buildah build --isolation chroot --pull=never --build-arg BASE=localhost/base -t hutch \
        --build-context programs=programs --ignorefile "$ROOT/deploy/Dockerfile.dockerignore" \
        -f "$ROOT/deploy/Dockerfile" "$ROOT"; } >&2
    buildah mount "$(buildah from --pull=never localhost/hutch)"
    buildah inspect --type image localhost/hutch`;
  const printed = await shell(scratch, script, { env: { SYSTEM: system, ROOT: root } });
  const [, folder, json] = /^(.*)\n([^]*)/.exec(printed);
  return { folder, ...JSON.parse(json).OCIv1.config };
}

test('on other systems', async (t) => {
  const services = await startServices(t);

  await t.test('the tarball works in an empty root, with no /proc or /dev', async (t) => {
    const machine = new RootMachine(t);
    const hutch = '/bin/hutch';
    await unpackTarball(machine.scratch, machine.system);
    assert.equal(await machine.output(hutch, 'run', '-e', 'return 6 * 7'), '42\n');

    useNameServer(machine, services);
    const { stderr } = await fetchPage(machine, hutch, services);
    assert.match(stderr, /no certificate authorities.*install ca-certificates/);
    for (const [name, file] of Object.entries(OTHER_AUTHORITIES)) {
      machine.writeSystemFile(file, services.authority);
      await t.test(`with the authorities where ${name} keeps them`, () =>
        checkPrograms(machine, hutch, services),
      );
      fs.rmSync(machine.system + file);
    }
  });

  for (const [name, suite] of Object.entries(SUITES)) {
    await t.test(`in a minimal ${name}`, async (t) => {
      const machine = new RootMachine(t);
      const { scratch, system, home } = machine;
      await makeDebian(scratch, suite, system);
      const trustServices = (target) => {
        useNameServer(target, services);
        target.writeSystemFile(DEBIAN_AUTHORITIES, services.authority);
      };

      if (suite === 'trixie') {
        await t.test('the image is built, and works as its user', async (t) => {
          const image = await buildImage(t, system);
          const container = new RootMachine(t);
          container.system = image.folder;
          container.user = parseInt(image.User);
          Object.assign(container.env, Object.fromEntries(image.Env.map((s) => s.split('='))));
          const { command, args } = container.launch(...image.Entrypoint);
          const sandbox = await createSandbox({ program: [command, ...args] });
          const result = await sandbox
            .run({ code: 'return 6 * 7' })
            .finally(() => sandbox.dispose());
          assert.equal(result.value, 42);
          trustServices(container);
          await checkStore(container, 'hutch', services.store);
        });
      }

      trustServices(machine);
      await t.test('the tarball works', async () => {
        await unpackTarball(scratch, `${home}/tarball`);
        await checkPrograms(machine, `${home}/tarball/bin/hutch`, services);
      });

      // As in node:slim, Node brings no library that hutch could use.
      await shell(scratch, 'cp -r "$NODE" node', { env: { NODE: `${root}/.deps/node` } });
      machine.env.PATH += `:${scratch.path('node/bin')}`;
      await t.test('the npm package runs the main job', async (t) => {
        machine.env.npm_config_registry = await serveRegistry(t, scratch, packages);
        await machine.checkNpmProject();
        await machine.checkGateway('npx', '-y', 'hutch');
      });

      await t.test('the .deb files install, and run the main job', async () => {
        await shell(scratch, 'cp "$FROM"/*.deb .', { env: { FROM: packages } });
        await machine.shAsRoot(`apt-get install -y --no-install-recommends ${scratch.dir}/*.deb`);
        await machine.checkGateway('/usr/bin/hutch');
        await checkPrograms(machine, '/usr/bin/hutch', services);
        assert.doesNotMatch(await machine.sh('ldd /usr/lib/libhutch.so'), /not found/);
      });
    });
  }
});
