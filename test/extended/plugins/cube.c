// An op, Cube: y = x³, for float32 on the CPU.
#include <stdint.h>

#include "tensorflow/c/c_api.h"

// From tensorflow/c/ops.h and kernels.h, which come with Python TensorFlow but not with libtensorflow.
void *TF_NewOpDefinitionBuilder(const char *name);
void TF_OpDefinitionBuilderAddInput(void *op, const char *input);
void TF_OpDefinitionBuilderAddOutput(void *op, const char *output);
void TF_OpDefinitionBuilderSetShapeInferenceFunction(void *op, void (*infer)(void *, TF_Status *));
void TF_RegisterOpDefinition(void *op, TF_Status *status);
void *TF_NewShapeHandle(void);
void TF_DeleteShapeHandle(void *shape);
void TF_ShapeInferenceContextGetInput(void *context, int index, void *shape, TF_Status *status);
void TF_ShapeInferenceContextSetOutput(void *context, int index, void *shape, TF_Status *status);
void *TF_NewKernelBuilder(const char *op, const char *device, void *(*create)(void *), void (*compute)(void *, void *),
                          void (*destroy)(void *));
void TF_RegisterKernelBuilder(const char *name, void *kernel, TF_Status *status);
void TF_GetInput(void *context, int index, TF_Tensor **tensor, TF_Status *status);
TF_Tensor *TF_AllocateOutput(void *context, int index, TF_DataType dtype, const int64_t *shape, int rank, size_t bytes,
                             TF_Status *status);
void TF_OpKernelContext_Failure(void *context, TF_Status *status);

static void infer_shape(void *context, TF_Status *status) {
  void *shape = TF_NewShapeHandle();
  TF_ShapeInferenceContextGetInput(context, 0, shape, status);
  TF_ShapeInferenceContextSetOutput(context, 0, shape, status);
  TF_DeleteShapeHandle(shape);
}

static void compute(void *kernel, void *context) {
  TF_Status *status = TF_NewStatus();
  TF_Tensor *input;
  TF_GetInput(context, 0, &input, status);
  int64_t shape[256];
  for (int axis = 0; axis < TF_NumDims(input); axis++) shape[axis] = TF_Dim(input, axis);
  TF_Tensor *output = TF_AllocateOutput(context, 0, TF_FLOAT, shape, TF_NumDims(input), TF_TensorByteSize(input), status);
  if (TF_GetCode(status) == TF_OK) {
    const float *x = TF_TensorData(input);
    float *y = TF_TensorData(output);
    for (int64_t i = 0; i < TF_TensorElementCount(input); i++) y[i] = x[i] * x[i] * x[i];
    TF_DeleteTensor(output);
  } else {
    TF_OpKernelContext_Failure(context, status);
  }
  TF_DeleteTensor(input);
  TF_DeleteStatus(status);
}

__attribute__((constructor)) static void register_cube(void) {
  TF_Status *status = TF_NewStatus();
  void *op = TF_NewOpDefinitionBuilder("Cube");
  TF_OpDefinitionBuilderAddInput(op, "x: float");
  TF_OpDefinitionBuilderAddOutput(op, "y: float");
  TF_OpDefinitionBuilderSetShapeInferenceFunction(op, infer_shape);
  TF_RegisterOpDefinition(op, status);
  TF_RegisterKernelBuilder("Cube", TF_NewKernelBuilder("Cube", "CPU", NULL, compute, NULL), status);
  TF_DeleteStatus(status);
}
