// A name server, an HTTPS server and a PostgreSQL with TLS and SCRAM, on a loopback address of their own.
import { randomInt } from 'node:crypto';
import dgram from 'node:dgram';
import { once } from 'node:events';
import fs from 'node:fs';
import https from 'node:https';
import { Scratch } from '../support/hutch.mjs';
import { Postgres } from '../support/postgres.mjs';
import { NOBODY, shell } from './support.mjs';

const HOST = 'service.test';

/** Answers each question for an IPv4 address with `address`, and any other with nothing. */
async function serveNames(t, address) {
  const server = dgram.createSocket('udp4', (query, peer) => {
    const end = query.indexOf(0, 12) + 5;
    const wantsIpv4 = query.readUInt16BE(end - 4) === 1;
    const head = [query[0], query[1], 0x81, 0x80, 0, 1, 0, Number(wantsIpv4), 0, 0, 0, 0];
    const record = [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, ...address.split('.').map(Number)];
    const reply = [...head, ...query.subarray(12, end), ...(wantsIpv4 ? record : [])];
    server.send(Buffer.from(reply), peer.port, peer.address);
  });
  await once(server.bind(53, address), 'listening');
  t.after(() => server.close());
}

async function servePostgres(scratch, address) {
  const rules = 'local all all trust\nhostssl all all 127.0.0.0/8 scram-sha-256\n';
  const settings = {
    listen_addresses: address,
    hba_file: scratch.write('hba.conf', rules),
    ssl: 'on',
    ssl_cert_file: scratch.path('cert.pem'),
    ssl_key_file: scratch.path('key.pem'),
  };
  fs.chmodSync(scratch.dir, 0o755);
  fs.chownSync(settings.ssl_key_file, NOBODY, NOBODY);
  const postgres = await Postgres.create(settings);
  scratch.closeFirst(() => postgres.remove());
  await postgres.sql(await postgres.newDatabase(), "ALTER ROLE hutch PASSWORD 'sesame'");
}

export async function startServices(t) {
  const scratch = new Scratch(t);
  const address = `127.${randomInt(1, 255)}.${randomInt(1, 255)}.1`;
  await shell(
    scratch,
    `openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem \
      -subj /CN=${HOST} -addext subjectAltName=DNS:${HOST}`,
  );
  const [key, cert] = ['key.pem', 'cert.pem'].map((name) => fs.readFileSync(scratch.path(name)));
  const web = https.createServer({ key, cert }, (_, response) => response.end('hello'));
  await once(web.listen(443, address), 'listening');
  t.after(() => web.close());
  await serveNames(t, address);
  await servePostgres(scratch, address);
  const store = `postgres://hutch:sesame@${HOST}/test1?sslrootcert=system&channel_binding=require`;
  return { host: HOST, address, authority: cert, store };
}
