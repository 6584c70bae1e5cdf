// Loaded into the suite, whose servers would otherwise listen on every interface. Passing a host to
// `listen` would not do: it then binds later, and the suite reads its port at once.
import { Server } from 'node:net';

const bind = Server.prototype._listen2;
if (!bind) throw new Error('this version of Node has no Server._listen2');
Server.prototype._listen2 = function (_address, port, _family, ...rest) {
  return bind.call(this, '127.0.0.1', port, 4, ...rest);
};
