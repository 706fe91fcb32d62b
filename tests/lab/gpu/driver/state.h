/* The state files that lab_gpu/state.py describes. A GPU is named by its NVML index with all GPUs present. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

enum { GPUS = 8, NODE = -1, TEXT_SIZE = 256 };
typedef enum { UNTIL_RESET, UNTIL_REBOOT, UNTIL_REPLACE } Lifetime;

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define TRY(call) do { int status_ = (call); if (status_) return status_; } while (0)

/* Both libraries hold a copy of these, and one process may load both. */
#pragma GCC visibility push(hidden)

/* An attribute without a file reads as "" or 0. The text lasts until this thread's next read. */
const char *text(int gpu, const char *key);
long number(int gpu, const char *key);
bool is(int gpu, const char *key, const char *value);
void store(int gpu, const char *key, Lifetime lifetime, const char *value);
void store_number(int gpu, const char *key, Lifetime lifetime, long value);

void hang_while(int gpu, const char *key);
int open_device(int gpu); /* NODE is /dev/nvidiactl */
bool has_address(int gpu, const char *bus_id);

/* A slice is a MIG compute instance, numbered as mig_instances lists them. */
int slice_count(int gpu);
const char *slice_uuid(int gpu, int slice);

/* Tell a daemon which GPU changed, and wait until it has acted. */
void call_daemon(const char *socket_path, int gpu);

#pragma GCC visibility pop
