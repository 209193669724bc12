/** Builds a TF_Graph node by node, with the engine's shape inference, and turns it into a function. */
import { LAYOUTS, dtypeOfCode, type EngineDType } from '../base/dtypes.js';
import type { Operands } from '../base/errors.js';
import { range, type Shape } from '../base/shapes.js';
import { encodeAttr, shapeMessage, type EncodedAttrs } from './attrs.js';
import type { GraphOutput, Pointer } from './drivers/driver.js';
import { fullDeviceName } from './engine.js';
import { EngineFunction } from './function.js';
import { withHostTensor } from './handles.js';
import { int64Array, outputArray } from './memory.js';
import { messages } from './messages.js';
import { tf } from './native.js';
import { checked, status } from './status.js';

export interface NodeSpec {
  readonly op: string;
  /** One entry for each input of the OpDef; a list input is an array. */
  readonly inputs: readonly (GraphOutput | GraphOutput[])[];
  readonly attrs: EncodedAttrs;
  /** Nodes that must run first. */
  readonly after?: Iterable<Pointer>;
  readonly device?: string;
  /** A handle whose elements become the attr `value`. */
  readonly value?: Pointer;
  /** For error messages. */
  readonly operands?: Operands;
}

export class Graph {
  private readonly graph = tf.TF_NewGraph();
  private readonly body: Pointer[] = [];
  private count = 0;

  /** Adds a node to the body of the function. */
  add(spec: NodeSpec): Pointer {
    const operation = this.finish(spec);
    this.body.push(operation);
    return operation;
  }

  /** Adds a placeholder that can become an argument. `held` describes the variable behind a resource handle. */
  parameter(dtype: EngineDType, shape: Shape, held?: { dtype: EngineDType; shape: Shape }): GraphOutput {
    const attrs: EncodedAttrs = [
      ['dtype', encodeAttr('jit', 'dtype', 'type', dtype)],
      ['shape', encodeAttr('jit', 'shape', 'shape', shape)],
      // This one carries over to the function's argument, for the optimiser to use.
      ['_output_shapes', encodeAttr('jit', 'shape', 'list(shape)', [held?.shape ?? shape])],
    ];
    const output = {
      operation: this.finish({ op: 'Placeholder', inputs: [], attrs: attrs.slice(0, held ? 2 : 3) }),
      index: 0,
    };
    if (held) {
      const shapeAndType = { shape: shapeMessage(held.shape), dtype: LAYOUTS[held.dtype].code };
      const bytes = messages.encode('HandleData', { is_set: true, shape_and_type: [shapeAndType] });
      checked('jit', tf.TF_SetHandleShapeAndType(this.graph, output, bytes, bytes.length, status()));
    }
    return output;
  }

  constant(dtype: EngineDType, handle: Pointer): GraphOutput {
    const attrs: EncodedAttrs = [['dtype', encodeAttr('jit', 'dtype', 'type', dtype)]];
    return { operation: this.add({ op: 'Const', inputs: [], attrs, value: handle }), index: 0 };
  }

  outputsOf(operation: Pointer): GraphOutput[] {
    return range(0, tf.TF_OperationNumOutputs(operation)).map((index) => ({ operation, index }));
  }

  dtypeOf(output: GraphOutput): EngineDType {
    return dtypeOfCode(tf.TF_OperationOutputType(output)) ?? 'variant';
  }

  /** The inferred shape, with -1 for an unknown size; undefined if even the rank is unknown. */
  shapeOf(output: GraphOutput): Shape | undefined {
    const rank = checked('jit', tf.TF_GraphGetTensorNumDims(this.graph, output, status()));
    if (rank <= 0) return rank === 0 ? [] : undefined;
    const sizes = new BigInt64Array(rank);
    checked('jit', tf.TF_GraphGetTensorShape(this.graph, output, sizes, rank, status()));
    return Array.from(sizes, Number);
  }

  /** Tells shape inference what it could not work out. */
  setShape(output: GraphOutput, shape: Shape): void {
    checked('jit', tf.TF_GraphSetTensorShape(this.graph, output, int64Array(shape), shape.length, status()));
  }

  /** Lets nodes of this graph name `callee`. */
  include(callee: EngineFunction): void {
    checked('jit', tf.TF_GraphCopyFunction(this.graph, callee.pointer, 0, status()));
  }

  /** `effects` are nodes that must run although no result depends on them. */
  toFunction(
    parameters: readonly GraphOutput[],
    results: readonly GraphOutput[],
    effects: readonly Pointer[],
  ): EngineFunction {
    return new EngineFunction((name) =>
      // prettier-ignore
      tf.TF_GraphToFunctionWithControlOutputs(
        this.graph, name, 0,
        this.body.length, int64Array(this.body),
        parameters.length, outputArray(parameters),
        results.length, outputArray(results), null,
        effects.length, int64Array(effects), null,
        0, 0, status(),
      ),
    );
  }

  delete(): void {
    tf.TF_DeleteGraph(this.graph);
  }

  private finish({ op, inputs, attrs, after = [], device, value, operands }: NodeSpec): Pointer {
    const node = tf.TF_NewOperation(this.graph, op, `${op}_${this.count++}`);
    for (const input of inputs) {
      if (Array.isArray(input)) tf.TF_AddInputList(node, outputArray(input), input.length);
      else tf.TF_AddInput(node, input);
    }
    for (const earlier of after) tf.TF_AddControlInput(node, earlier);
    if (device) tf.TF_SetDevice(node, fullDeviceName(device));
    for (const [name, bytes] of attrs) tf.TF_SetAttrValueProto(node, name, bytes, bytes.length, status());
    if (value) withHostTensor(value, (tensor) => tf.TF_SetAttrTensor(node, 'value', tensor, status()));
    return checked(op, tf.TF_FinishOperation(node, status()), operands);
  }
}
