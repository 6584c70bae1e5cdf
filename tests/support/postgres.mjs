// A PostgreSQL server of the test's own, reachable only through a socket in a private folder.
import { execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { eventually } from './hutch.mjs';

const DEBIAN_HOME = '/usr/lib/postgresql';

function tool(name) {
  const versions = fs.existsSync(DEBIAN_HOME) ? fs.readdirSync(DEBIAN_HOME) : [];
  const paths = versions.sort((a, b) => b - a).map((v) => path.join(DEBIAN_HOME, v, 'bin', name));
  return paths.find((file) => fs.existsSync(file)) ?? name;
}

/** PostgreSQL refuses to run as root. */
function account() {
  const id = (flag) => Number(execFileSync('id', [flag, 'nobody']));
  return process.getuid() === 0 ? { uid: id('-u'), gid: id('-g') } : {};
}

export class Postgres {
  #dir = fs.mkdtempSync(path.join(os.tmpdir(), 'hutch-pg-'));
  #options = { cwd: this.#dir, ...account() };
  #settings = [];
  #server;
  #databases = 0;

  /** `settings` are those of postgresql.conf. Call `remove` when the server is no longer needed. */
  static async create(settings = {}) {
    const postgres = new Postgres();
    postgres.#settings = Object.entries(settings).flatMap((pair) => ['-c', pair.join('=')]);
    const { cwd, uid, gid } = postgres.#options;
    if (uid !== undefined) fs.chownSync(cwd, uid, gid);
    const args = ['-D', 'data', '-U', 'hutch', '-A', 'trust', '-E', 'UTF8', '--no-locale', '-N'];
    await promisify(execFile)(tool('initdb'), args, postgres.#options);
    await postgres.start();
    return postgres;
  }

  /** A standby that follows this server, and can be promoted. */
  async newStandby() {
    const standby = new Postgres();
    const { cwd, uid, gid } = standby.#options;
    if (uid !== undefined) fs.chownSync(cwd, uid, gid);
    const args = ['-D', 'data', '-R', '-N', '-c', 'fast', '-d', this.#url('postgres')];
    await promisify(execFile)(tool('pg_basebackup'), args, standby.#options);
    await standby.start();
    return standby;
  }

  get socket() {
    return path.join(this.#dir, '.s.PGSQL.5432');
  }

  /** The process ids of hutch's connections. */
  async backends(url) {
    const query = `SELECT pid FROM pg_stat_activity
      WHERE application_name = 'hutch' AND datname = current_database()`;
    return (await this.sql(url, query)).split('\n').filter(Boolean).map(Number);
  }

  async start() {
    const args = ['-D', 'data', '-k', this.#dir, '-h', '', '-c', 'fsync=off', ...this.#settings];
    this.#server = spawn(tool('postgres'), args, { ...this.#options, stdio: 'ignore' });
    const answers = () => this.sql(this.#url('postgres'), 'SELECT 1').catch(() => false);
    await eventually(answers, 'PostgreSQL to start');
  }

  /** Drops every connection, as `pg_ctl stop` does. */
  async stop() {
    if (this.#server?.kill('SIGINT')) await once(this.#server, 'exit');
  }

  async remove() {
    await this.stop();
    fs.rmSync(this.#dir, { recursive: true, force: true });
  }

  /** The URL of a new, empty database. */
  async newDatabase() {
    const name = `test${++this.#databases}`;
    await this.sql(this.#url('postgres'), `CREATE DATABASE ${name}`);
    return this.#url(name);
  }

  /** The rows as text, with `|` between the columns. */
  async sql(url, text) {
    const { stdout } = await promisify(execFile)(tool('psql'), ['-XAtq', '-c', text, url]);
    return stdout.trim();
  }

  #url(database) {
    return `postgres://hutch@/${database}?host=${encodeURIComponent(this.#dir)}`;
  }
}
