/* What the two halves of libnvidia-ml.so.1 share. Numbers and layouts are those of pynvml. */
#pragma once
#include "state.h"

enum {
    SUCCESS = 0, UNINITIALIZED = 1, INVALID_ARGUMENT = 2, NOT_SUPPORTED = 3, NO_PERMISSION = 4, NOT_FOUND = 6,
    INSUFFICIENT_SIZE = 7, DRIVER_NOT_LOADED = 9, FUNCTION_NOT_FOUND = 13, GPU_IS_LOST = 15, VERSION_MISMATCH = 18,
    IN_USE = 19, INSUFFICIENT_RESOURCES = 23, ARGUMENT_VERSION_MISMATCH = 25, UNKNOWN = 999,
};
enum { VOLTA = 5, AMPERE = 7, HOPPER = 9 };

typedef struct { int gpu, file; bool open; } Device;

#define STRUCT_VERSION(type, version) (sizeof(type) | (version) << 24)
#define REQUIRE(condition, error) do { if (!(condition)) return error; } while (0)

#pragma GCC visibility push(hidden)
/* Every call on a device starts with one of these: they hang or fail as the GPU's state demands. */
int reach(const Device *device);
int reach_as_root(const Device *device);
long architecture(void);
const char *uuid_of_slice(const void *handle); /* NULL unless this is the handle of a MIG slice */
#pragma GCC visibility pop
