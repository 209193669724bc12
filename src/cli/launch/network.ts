/** Keeps the workers' ports, which cannot be bound to one interface, out of reach: in a network namespace of their own. */
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { TapeflowError } from '../../base/errors.js';

/** `ip` is often in a folder that only root has on its path. The command to run follows, as arguments. */
const RAISE_LOOPBACK = ['sh', '-c', 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"', 'sh'];
/** The first needs privileges. The second gains them, in a user namespace where they cover nothing but the new network. */
const WAYS = [['--net'], ['--net', '--map-root-user']];

/** The arguments with which `unshare` runs the command after them where there is no interface but loopback. */
export function unshareArguments(): string[] {
  let reason = 'only Linux has network namespaces';
  for (const way of process.platform === 'linux' ? WAYS : []) {
    const { status, error, stderr } = spawnSync('unshare', [...way, ...RAISE_LOOPBACK, 'true'], { encoding: 'utf8' });
    if (status === 0) return [...way, ...RAISE_LOOPBACK];
    reason = error ? 'there is no unshare command' : stderr.trim();
  }
  throw new TapeflowError(
    'NO_PRIVATE_NETWORK',
    `the workers cannot be given a private network (${reason}). Without one, each listens on every interface, and ` +
      'anyone who reaches its port can run code as you. If a firewall or a container prevents that, pass --open-ports.',
  );
}

/** Loopback addresses whose ports were free a moment ago. */
export async function freeAddresses(count: number): Promise<string[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const addresses = servers.map((server) => `127.0.0.1:${(server.address() as AddressInfo).port}`);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return addresses;
}
