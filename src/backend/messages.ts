import { schema } from './protobuf.js';

/** TensorFlow's messages for ops, attrs and the context. */
export const messages = schema(`
  message TensorShape {
    message Dim { int64 size = 1; }
    repeated Dim dim = 2;
    bool unknown_rank = 3;
  }
  message NamedFunction { string name = 1; }
  message AttrValue {
    message List {
      repeated bytes s = 2; repeated int64 i = 3; repeated float f = 4; repeated bool b = 5;
      repeated int32 type = 6; repeated TensorShape shape = 7; repeated NamedFunction func = 9;
    }
    oneof value {
      List list = 1; bytes s = 2; int64 i = 3; float f = 4; bool b = 5;
      int32 type = 6; TensorShape shape = 7; NamedFunction func = 10;
    }
  }
  message OpDef {
    message Arg {
      string name = 1; int32 type = 3; string type_attr = 4; string number_attr = 5; string type_list_attr = 6;
      bool is_ref = 16;
    }
    message Attr { string name = 1; string type = 2; AttrValue default_value = 3; AttrValue allowed_values = 7; }
    message Deprecation { int32 version = 1; }
    string name = 1; repeated Arg input_arg = 2; repeated Arg output_arg = 3; repeated Attr attr = 4;
    Deprecation deprecation = 8; bool is_stateful = 17;
  }
  message OpList { repeated OpDef op = 1; }
  message KernelList {
    message Kernel { string device_type = 2; }
    repeated Kernel kernel = 1;
  }
  message HandleData {
    message ShapeAndType { TensorShape shape = 1; int32 dtype = 2; }
    bool is_set = 1;
    repeated ShapeAndType shape_and_type = 2;
  }
  message Config {
    message GpuOptions { double per_process_gpu_memory_fraction = 1; bool allow_growth = 4; }
    map<string, int32> device_count = 1;
    int32 intra_op_parallelism_threads = 2;
    int32 inter_op_parallelism_threads = 5;
    GpuOptions gpu_options = 6;
    bool allow_soft_placement = 7;
  }
`);
