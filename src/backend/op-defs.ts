/** The engine's description of its ops. */
import { dtypeOfCode, type EngineDType } from '../base/dtypes.js';
import { ArgumentError } from '../base/errors.js';
import { decodeAttr, elementType, type AttrMessage } from './attrs.js';
import type { Pointer } from './drivers/driver.js';
import { fillBuffer, takeBuffer } from './memory.js';
import { messages } from './messages.js';
import { tf } from './native.js';
import { checked, status, takeError } from './status.js';

/** An input or output. It is a list if it has a `numberAttr` (one dtype) or a `typeListAttr` (a dtype each). */
export interface ArgDef {
  readonly name: string;
  readonly dtype?: EngineDType;
  readonly typeAttr?: string;
  readonly numberAttr?: string;
  readonly typeListAttr?: string;
}

export interface AttrDef {
  readonly name: string;
  readonly type: string;
  readonly optional: boolean;
  readonly default?: unknown;
  readonly allowed?: readonly unknown[];
}

export interface OpDef {
  readonly name: string;
  readonly inputs: readonly ArgDef[];
  readonly outputs: readonly ArgDef[];
  readonly attrs: readonly AttrDef[];
  readonly stateful: boolean;
  /** The op is retired, or works on TensorFlow 1's reference variables. It cannot run eagerly. */
  readonly obsolete?: boolean;
}

interface ArgMessage {
  name: string;
  type?: number;
  type_attr?: string;
  number_attr?: string;
  type_list_attr?: string;
  is_ref?: boolean;
}

interface OpDefMessage {
  name: string;
  input_arg: ArgMessage[];
  output_arg: ArgMessage[];
  attr: { name: string; type: string; default_value?: AttrMessage; allowed_values?: AttrMessage }[];
  deprecation?: object;
  is_stateful?: boolean;
}

function toArgDef(arg: ArgMessage): ArgDef {
  return {
    name: arg.name,
    dtype: dtypeOfCode(arg.type ?? 0),
    typeAttr: arg.type_attr,
    numberAttr: arg.number_attr,
    typeListAttr: arg.type_list_attr,
  };
}

function toOpDef(message: OpDefMessage): OpDef {
  return {
    name: message.name,
    inputs: message.input_arg.map(toArgDef),
    outputs: message.output_arg.map(toArgDef),
    attrs: message.attr.map(({ name, type, default_value, allowed_values }) => ({
      name,
      type,
      optional: default_value !== undefined,
      default: default_value && decodeAttr(type, default_value),
      allowed: allowed_values && (decodeAttr(`list(${elementType(type) ?? type})`, allowed_values) as unknown[]),
    })),
    stateful: message.is_stateful ?? false,
    obsolete: [...message.input_arg, ...message.output_arg].some((arg) => arg.is_ref) || !!message.deprecation,
  };
}

export function isList(arg: ArgDef): boolean {
  return arg.numberAttr !== undefined || arg.typeListAttr !== undefined;
}

// The C API looks up a single op only through a graph.
let lookupGraph: Pointer | undefined;

export function readOpDef(name: string): OpDef {
  const graph = (lookupGraph ??= tf.TF_NewGraph());
  const bytes = fillBuffer((buffer) => tf.TF_GraphGetOpDef(graph, name, buffer, status()));
  if (tf.TF_GetCode(status()) === 0) return toOpDef(messages.decode('OpDef', bytes));
  takeError(name);
  throw new ArgumentError(name, 'the engine has no op of this name');
}

export function readAllOpDefs(): OpDef[] {
  return messages.decode<{ op: OpDefMessage[] }>('OpList', takeBuffer(tf.TF_GetAllOpList())).op.map(toOpDef);
}

/** The kinds of device, such as `CPU`, on which an op has a kernel. */
export function kernelDevices(name: string): Set<string> {
  const bytes = takeBuffer(checked(name, tf.TF_GetRegisteredKernelsForOp(name, status())));
  const { kernel } = messages.decode<{ kernel: { device_type: string }[] }>('KernelList', bytes);
  return new Set(kernel.map(({ device_type }) => device_type));
}
