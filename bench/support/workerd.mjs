// Serves one Worker that has a LOADER binding under workerd, on a free loopback port.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import workerd from 'workerd';

const CONFIG = `
using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [(name = "main", worker = (
    modules = [(name = "main.js", esModule = embed "main.js")],
    compatibilityDate = "2026-06-01",
    bindings = [(name = "LOADER", workerLoader = ())],
  ))],
  sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")],
);`;

export async function startWorkerd(source) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'hutch-bench-'));
  fs.writeFileSync(path.join(folder, 'main.js'), source);
  fs.writeFileSync(path.join(folder, 'config.capnp'), CONFIG);
  const child = spawn(
    workerd.default,
    ['serve', '--experimental', '--control-fd=3', 'config.capnp'],
    {
      cwd: folder,
      stdio: ['ignore', 'ignore', 'inherit', 'pipe'],
    },
  );
  const { port } = JSON.parse(await once(child.stdio[3], 'data'));
  fs.rmSync(folder, { recursive: true });
  return {
    url: `http://127.0.0.1:${port}`,
    pid: child.pid,
    close: () => child.kill('SIGKILL') && once(child, 'exit'),
  };
}
