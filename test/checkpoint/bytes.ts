// Files put together by hand, for headers that our writers never make.

export function npyBytes({ descr, shape, fortran = false, version = 1, padding = 0 }, data = []) {
  const type = JSON.stringify(descr).replaceAll('"', "'");
  const dict = `{'descr': ${type}, 'fortran_order': ${fortran ? 'True' : 'False'}, 'shape': ${shape}, }`;
  const header = Buffer.from(`${dict}${' '.repeat(padding)}\n`);
  const length = Buffer.alloc(version === 1 ? 2 : 4);
  length.writeUIntLE(header.length, 0, length.length);
  return Buffer.concat([Buffer.from('\x93NUMPY', 'latin1'), Buffer.of(version, 0), length, header, Buffer.from(data)]);
}

export function safetensorsBytes(header, data = []) {
  const json = Buffer.from(typeof header === 'string' ? header : JSON.stringify(header));
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(json.length)).buffer), json, Buffer.from(data)]);
}
