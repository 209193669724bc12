// A graph optimiser that turns each Sin into a Cos, so that a result shows whether it was called.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "tensorflow/c/c_api.h"

// The layouts of tensorflow/c/experimental/grappler/grappler.h, which libtensorflow does not come with.
typedef struct {
  size_t size;
  void *reserved;
  void *(*create)(void);
  void (*optimize)(void *self, const TF_Buffer *graph, const void *item, TF_Buffer *result, TF_Status *status);
  void (*destroy)(void *self);
} Optimizer;

typedef struct {
  size_t size;
  void *reserved;
  int32_t major, minor, patch;
  const char *device_type;
  void *configs;
  Optimizer *optimizer;
} Registration;

static void release(void *data, size_t length) { free(data); }

static void optimize(void *self, const TF_Buffer *graph, const void *item, TF_Buffer *result, TF_Status *status) {
  char *bytes = malloc(graph->length);
  memcpy(bytes, graph->data, graph->length);
  // A node's op is field 2 of its message: the tag 0x12, a length, and the name.
  for (size_t at = 0; at + 5 <= graph->length; at++) {
    if (memcmp(bytes + at, "\x12\x03Sin", 5) == 0) memcpy(bytes + at + 2, "Cos", 3);
  }
  result->data = bytes;
  result->length = graph->length;
  result->data_deallocator = release;
}

void TF_InitGraph(Registration *registration, TF_Status *status) {
  registration->device_type = "CPU";
  registration->optimizer->optimize = optimize;
}
