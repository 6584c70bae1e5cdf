// `make check-deploy`: deploy/ against a Kubernetes API server, systemd's checker, and the program
// itself under the container's restrictions. No pod is started.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { generateKeyPairSync } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { eventually, program, root, Scratch } from '../support/hutch.mjs';
import { Client, freePort } from '../support/serve.mjs';

const deploy = (name) => path.join(root, 'deploy', name);
const tool = (name) => path.join(root, '.deps/kubernetes/bin', name);
const output = (command, ...args) => execFileSync(command, args, { encoding: 'utf8' });

/** Returns a way to run kubectl against it. */
async function startApiServer(scratch) {
  const [client, peer, api] = [await freePort(), await freePort(), await freePort()];
  const etcd = `http://127.0.0.1:${client}`;
  const start = (name, flags) => {
    const args = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    scratch.start(args, { command: tool(name), stdio: 'ignore' });
  };
  start('etcd', {
    'listen-client-urls': etcd,
    'advertise-client-urls': etcd,
    'listen-peer-urls': `http://127.0.0.1:${peer}`,
  });
  const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
  const key = scratch.write('key.pem', privateKey.export({ type: 'pkcs1', format: 'pem' }));
  start('kube-apiserver', {
    'etcd-servers': etcd,
    'bind-address': '127.0.0.1',
    'advertise-address': '127.0.0.1',
    'endpoint-reconciler-type': 'none',
    'secure-port': api,
    'cert-dir': scratch.path('certs'),
    'service-account-issuer': 'https://localhost',
    'service-account-key-file': key,
    'service-account-signing-key-file': key,
    'token-auth-file': scratch.write('users.csv', 'test,test,1,system:masters\n'),
  });
  const access = [
    `--server=https://127.0.0.1:${api}`,
    '--token=test',
    '--insecure-skip-tls-verify',
  ];
  const env = { HOME: scratch.dir, KUBECONFIG: scratch.write('kubeconfig', '') };
  const kubectl = (args, stdin) =>
    scratch.exec([...access, ...args], { command: tool('kubectl'), stdin, env });
  await eventually(
    async () => (await kubectl(['get', '--raw=/readyz'])).status === 0,
    'the API server',
  );
  return kubectl;
}

test('the API server takes the manifests, under the restricted Pod Security Standard', async (t) => {
  const kubectl = await startApiServer(new Scratch(t));
  await kubectl(['label', 'namespace', 'default', 'pod-security.kubernetes.io/warn=restricted']);
  const apply = (yaml) =>
    kubectl(['apply', '--validate=strict', '--warnings-as-errors', '-f', '-'], yaml);
  const manifests = output(tool('kustomize'), 'build', deploy('kubernetes'));
  const applied = await apply(manifests);
  assert.equal(applied.status, 0, applied.stderr);
  assert.equal(applied.stdout.match(/ created\n/g).length, 6);
  const policy = JSON.parse((await kubectl(['get', 'networkpolicy/hutch', '-o', 'json'])).stdout);
  assert.doesNotMatch(
    JSON.stringify([policy.spec.ingress, policy.spec.egress]),
    /app.kubernetes.io/,
  );

  assert.match(
    (await apply(manifests.replace('readOnlyRoot', 'readonlyRoot'))).stderr,
    /unknown field/,
  );
  assert.match(
    (await apply(manifests.replace('Escalation: false', 'Escalation: true'))).stderr,
    /PodSecurity/,
  );
});

test('systemd finds no fault in the unit', async (t) => {
  const scratch = new Scratch(t);
  const unit = fs
    .readFileSync(deploy('hutch.service'), 'utf8')
    .replace('ExecStart=hutch', `ExecStart=${program}`);
  const args = ['verify', scratch.write('hutch.service', unit)];
  assert.deepEqual(await scratch.exec(args, { command: 'systemd-analyze' }), {
    status: 0,
    stdout: '',
    stderr: '',
  });
});

test("it serves with the image's files and config: read-only, as its user, with no user namespaces", async (t) => {
  const scratch = new Scratch(t);
  output('cmake', '--install', path.dirname(program), '--prefix', scratch.path('local'));
  fs.mkdirSync(scratch.path('state'));
  const port = await freePort();
  const args = [
    ['--unshare-user', '--disable-userns', '--uid', '65532', '--gid', '65532', '--cap-drop', 'ALL'],
    [
      '--unshare-pid',
      '--as-pid-1',
      '--die-with-parent',
      '--ro-bind',
      '/',
      '/',
      '--dev',
      '/dev',
      '--proc',
      '/proc',
    ],
    ['--ro-bind', scratch.path('local'), '/usr/local'],
    [
      '--tmpfs',
      '/var/lib',
      '--bind',
      scratch.path('state'),
      '/var/lib/hutch',
      '--remount-ro',
      '/var/lib',
    ],
    ['/usr/local/bin/hutch', 'serve', '--port', String(port)],
  ];
  const env = {
    HUTCH_CONFIG: deploy('kubernetes/config.json'),
    XDG_STATE_HOME: '/var/lib',
    XDG_CACHE_HOME: '/var/lib/hutch/cache',
    HUTCH_AGENT_TOKEN: 'agent',
    HUTCH_APPROVER_TOKEN: 'approver',
  };
  scratch.start(args.flat(), { command: 'bwrap', env, stdio: ['ignore', 'ignore', 'inherit'] });
  const agent = new Client(`http://127.0.0.1:${port}`, 'agent');
  await eventually(() =>
    agent.get('/readyz').then(
      ({ status }) => status === 200,
      () => false,
    ),
  );
  const { runId, pending } = await agent.run('return await f()', { functions: ['f'] });
  assert.equal((await agent.resume(runId, { results: { [pending[0].callId]: 7 } })).value, 7);
});
