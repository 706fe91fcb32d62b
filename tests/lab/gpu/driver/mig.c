/* The MIG calls of libnvidia-ml.so.1.
 *
 * The attribute mig_instances lists GPU instances as PROFILE@START, each followed by its compute instances as
 * :PROFILE@START. "9@4:2@0 19@0" is a 3g instance with one compute instance, and an empty 1g instance.
 */
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "nvml.h"

enum { SLOTS = 8 };

typedef struct { unsigned start, size; } Placement;
typedef struct { unsigned kind, id, slices, size, instances; const char *name; } Profile;

static const Profile GPU_PROFILES[] = {
    {0, 19, 1, 1, 7, "MIG 1g.10gb"}, {1, 14, 2, 2, 3, "MIG 2g.20gb"}, {2, 9, 3, 4, 2, "MIG 3g.40gb"},
    {3, 5, 4, 4, 1, "MIG 4g.40gb"},  {4, 0, 7, 8, 1, "MIG 7g.80gb"},  {7, 20, 1, 1, 1, "MIG 1g.10gb+me"},
    {9, 15, 1, 2, 4, "MIG 1g.20gb"},
};
static const unsigned COMPUTE_SLICES[] = {1, 2, 3, 4, 7}; /* by profile id */
enum { GPU_PROFILE_KINDS = 18, COMPUTE_PROFILE_KINDS = 9 };

/* A handle is the address of an instance's place, and every call reads the layout anew. */
typedef struct GpuInstance GpuInstance;
typedef struct { GpuInstance *parent; unsigned profile; } ComputeInstance; /* no parent: a free place */
struct GpuInstance { Device *device; const Profile *profile; ComputeInstance compute[SLOTS]; }; /* likewise profile */
static GpuInstance layouts[GPUS][SLOTS];

static const Profile *profile_by_id(unsigned id) {
    for (const Profile *profile = GPU_PROFILES; profile < GPU_PROFILES + COUNT(GPU_PROFILES); profile++)
        if (profile->id == id) return profile;
    return NULL;
}

static int load(Device *device) {
    TRY(reach(device));
    REQUIRE(number(device->gpu, "mig_mode"), NOT_SUPPORTED);
    GpuInstance *layout = layouts[device->gpu], *instance = layout;
    for (int start = 0; start < SLOTS; start++) layout[start] = (GpuInstance){.device = device};
    const char *rest = text(device->gpu, "mig_instances");
    unsigned id, start;
    for (int length; sscanf(rest + (*rest == ':'), "%u@%u%n", &id, &start, &length) == 2; rest += length) {
        if (*rest == ':') {
            instance->compute[start] = (ComputeInstance){instance, id};
            rest++;
        } else {
            instance = &layout[start];
            instance->profile = profile_by_id(id);
        }
    }
    return SUCCESS;
}

static int save(Device *device) {
    REQUIRE(geteuid() == 0, NO_PERMISSION);
    char list[TEXT_SIZE] = "", *end = list;
    for (int start = 0; start < SLOTS; start++) {
        GpuInstance *instance = &layouts[device->gpu][start];
        if (!instance->profile) continue;
        end += sprintf(end, "%s%u@%d", end == list ? "" : " ", instance->profile->id, start);
        for (int slice = 0; slice < SLOTS; slice++)
            if (instance->compute[slice].parent) end += sprintf(end, ":%u@%d", instance->compute[slice].profile, slice);
    }
    store(device->gpu, "mig_instances", UNTIL_RESET, list);
    return SUCCESS;
}

static int load_instance(GpuInstance *instance) {
    REQUIRE(instance, INVALID_ARGUMENT);
    TRY(load(instance->device));
    return instance->profile ? SUCCESS : INVALID_ARGUMENT;
}

static bool overlap(Placement one, Placement other) {
    return one.start < other.start + other.size && other.start < one.start + one.size;
}

/* A CUDA context holds a lock on the device file. */
static bool has_context(Device *device) {
    return flock(device->file, LOCK_EX | LOCK_NB) || flock(device->file, LOCK_UN);
}

/* Mode */

int nvmlDeviceGetMigMode(Device *device, unsigned *current, unsigned *pending) {
    TRY(reach(device));
    REQUIRE(architecture() >= AMPERE, NOT_SUPPORTED);
    *current = *pending = number(device->gpu, "mig_mode");
    return SUCCESS;
}

int nvmlDeviceSetMigMode(Device *device, unsigned mode, unsigned *activation) {
    TRY(reach_as_root(device));
    REQUIRE(architecture() >= AMPERE, NOT_SUPPORTED);
    REQUIRE(mode <= 1, INVALID_ARGUMENT);
    *activation = SUCCESS;
    if (mode == number(device->gpu, "mig_mode")) return SUCCESS;
    if (has_context(device) || *text(device->gpu, "mig_instances"))
        *activation = IN_USE;
    else
        store_number(device->gpu, "mig_mode", architecture() == AMPERE ? UNTIL_REPLACE : UNTIL_RESET, mode);
    return SUCCESS;
}

/* Slices as devices. Their handles serve nvmlDeviceGetUUID alone. */

enum { MAX_SLICES = 7 };
static char slice_handles[GPUS * MAX_SLICES];

const char *uuid_of_slice(const void *handle) {
    size_t place = (size_t)handle - (size_t)slice_handles;
    return place < sizeof slice_handles ? slice_uuid(place / MAX_SLICES, place % MAX_SLICES) : NULL;
}

int nvmlDeviceGetMaxMigDeviceCount(Device *device, unsigned *out) {
    TRY(reach(device));
    *out = architecture() >= AMPERE ? MAX_SLICES : 0;
    return SUCCESS;
}

int nvmlDeviceGetMigDeviceHandleByIndex(Device *device, unsigned slice, void **out) {
    TRY(load(device));
    REQUIRE(slice < MAX_SLICES, INVALID_ARGUMENT);
    REQUIRE((int)slice < slice_count(device->gpu), NOT_FOUND);
    *out = &slice_handles[device->gpu * MAX_SLICES + slice];
    return SUCCESS;
}

/* GPU instances */

typedef struct {
    unsigned version, id, p2p, slices, instances, multiprocessors, engines[5];
    unsigned long long megabytes;
    char name[96];
} GpuProfileInfo;
typedef struct { Device *device; unsigned id, profile; Placement placement; } GpuInstanceInfo;

static int describe(Device *device, const Profile *profile, GpuProfileInfo *out) {
    TRY(load(device));
    REQUIRE(out->version == STRUCT_VERSION(GpuProfileInfo, 2), ARGUMENT_VERSION_MISMATCH);
    REQUIRE(profile, NOT_SUPPORTED);
    *out = (GpuProfileInfo){out->version, profile->id, 0, profile->slices, profile->instances,
                            16 * profile->slices, {profile->slices}, 9984 * profile->size, ""};
    strcpy(out->name, profile->name);
    return SUCCESS;
}

int nvmlDeviceGetGpuInstanceProfileInfoV(Device *device, unsigned kind, GpuProfileInfo *out) {
    REQUIRE(kind < GPU_PROFILE_KINDS, INVALID_ARGUMENT);
    for (const Profile *profile = GPU_PROFILES; profile < GPU_PROFILES + COUNT(GPU_PROFILES); profile++)
        if (profile->kind == kind) return describe(device, profile, out);
    return describe(device, NULL, out);
}

int nvmlDeviceGetGpuInstanceProfileInfoByIdV(Device *device, unsigned id, GpuProfileInfo *out) {
    return describe(device, profile_by_id(id), out);
}

int nvmlDeviceGetGpuInstances(Device *device, unsigned id, GpuInstance **out, unsigned *count) {
    TRY(load(device));
    REQUIRE(geteuid() == 0, NO_PERMISSION);
    REQUIRE(profile_by_id(id), INVALID_ARGUMENT);
    *count = 0;
    for (GpuInstance *instance = layouts[device->gpu]; instance < layouts[device->gpu] + SLOTS; instance++)
        if (instance->profile == profile_by_id(id)) out[(*count)++] = instance;
    return SUCCESS;
}

int nvmlGpuInstanceGetInfo(GpuInstance *instance, GpuInstanceInfo *out) {
    TRY(load_instance(instance));
    unsigned start = instance - layouts[instance->device->gpu];
    *out = (GpuInstanceInfo){instance->device, start + 1, instance->profile->id, {start, instance->profile->size}};
    return SUCCESS;
}

static int place_gpu_instance(Device *device, unsigned id, const Placement *wanted, GpuInstance **out) {
    TRY(load(device));
    const Profile *profile = profile_by_id(id);
    REQUIRE(profile, NOT_SUPPORTED);
    REQUIRE(!wanted || (wanted->size == profile->size && wanted->start % wanted->size == 0), INVALID_ARGUMENT);
    GpuInstance *layout = layouts[device->gpu];
    for (unsigned start = 0; start + profile->slices < SLOTS; start += profile->size) {
        bool vacant = !wanted || wanted->start == start;
        unsigned siblings = 0;
        for (unsigned other = 0; other < SLOTS; other++) {
            if (!layout[other].profile) continue;
            vacant &= !overlap((Placement){start, profile->size}, (Placement){other, layout[other].profile->size});
            siblings += layout[other].profile == profile;
        }
        if (!vacant || siblings == profile->instances) continue;
        *out = &layout[start];
        layout[start].profile = profile;
        return save(device);
    }
    return INSUFFICIENT_RESOURCES;
}

int nvmlDeviceCreateGpuInstance(Device *device, unsigned id, GpuInstance **out) {
    return place_gpu_instance(device, id, NULL, out);
}

int nvmlDeviceCreateGpuInstanceWithPlacement(Device *device, unsigned id, const Placement *wanted, GpuInstance **out) {
    REQUIRE(wanted, INVALID_ARGUMENT);
    return place_gpu_instance(device, id, wanted, out);
}

int nvmlGpuInstanceDestroy(GpuInstance *instance) {
    TRY(load_instance(instance));
    for (int start = 0; start < SLOTS; start++) REQUIRE(!instance->compute[start].parent, IN_USE);
    instance->profile = NULL;
    return save(instance->device);
}

/* Compute instances */

typedef struct { unsigned version, id, slices, instances, multiprocessors, engines[5]; char name[96]; } ComputeProfileInfo;
typedef struct { Device *device; GpuInstance *parent; unsigned id, profile; Placement placement; } ComputeInstanceInfo;

static int load_for_profile(GpuInstance *instance, unsigned id) {
    TRY(load_instance(instance));
    return id < COUNT(COMPUTE_SLICES) && COMPUTE_SLICES[id] <= instance->profile->slices ? SUCCESS : NOT_SUPPORTED;
}

static int load_compute(ComputeInstance *compute) {
    REQUIRE(compute, INVALID_ARGUMENT);
    TRY(load_instance(compute->parent));
    return compute->parent ? SUCCESS : INVALID_ARGUMENT;
}

int nvmlGpuInstanceGetComputeInstanceProfileInfoV(GpuInstance *instance, unsigned kind, unsigned engine,
                                                  ComputeProfileInfo *out) {
    REQUIRE(kind < COMPUTE_PROFILE_KINDS && engine == 0, INVALID_ARGUMENT);
    REQUIRE(out->version == STRUCT_VERSION(ComputeProfileInfo, 2), ARGUMENT_VERSION_MISMATCH);
    TRY(load_for_profile(instance, kind));
    unsigned slices = COMPUTE_SLICES[kind];
    *out = (ComputeProfileInfo){out->version, kind, slices, instance->profile->slices / slices, 16 * slices, {1}, ""};
    snprintf(out->name, sizeof out->name, "MIG %uc.%s", slices, instance->profile->name + strlen("MIG "));
    return SUCCESS;
}

int nvmlGpuInstanceGetComputeInstances(GpuInstance *instance, unsigned id, ComputeInstance **out, unsigned *count) {
    TRY(load_for_profile(instance, id));
    *count = 0;
    for (ComputeInstance *compute = instance->compute; compute < instance->compute + SLOTS; compute++)
        if (compute->parent && compute->profile == id) out[(*count)++] = compute;
    return SUCCESS;
}

int nvmlComputeInstanceGetInfo_v2(ComputeInstance *compute, ComputeInstanceInfo *out) {
    TRY(load_compute(compute));
    GpuInstance *parent = compute->parent;
    Placement placement = {compute - parent->compute, COMPUTE_SLICES[compute->profile]};
    *out = (ComputeInstanceInfo){parent->device, parent, placement.start, compute->profile, placement};
    return SUCCESS;
}

static int place_compute_instance(GpuInstance *instance, unsigned id, const Placement *wanted, ComputeInstance **out) {
    TRY(load_for_profile(instance, id));
    unsigned size = COMPUTE_SLICES[id];
    REQUIRE(!wanted || wanted->size == size, INVALID_ARGUMENT);
    ComputeInstance *compute = instance->compute;
    for (unsigned start = 0; start + size <= instance->profile->slices; start++) {
        bool vacant = !wanted || wanted->start == start;
        for (unsigned other = 0; other < SLOTS; other++)
            if (compute[other].parent)
                vacant &= !overlap((Placement){start, size}, (Placement){other, COMPUTE_SLICES[compute[other].profile]});
        if (!vacant) continue;
        *out = &compute[start];
        compute[start] = (ComputeInstance){instance, id};
        return save(instance->device);
    }
    return INSUFFICIENT_RESOURCES;
}

int nvmlGpuInstanceCreateComputeInstance(GpuInstance *instance, unsigned id, ComputeInstance **out) {
    return place_compute_instance(instance, id, NULL, out);
}

int nvmlGpuInstanceCreateComputeInstanceWithPlacement(GpuInstance *instance, unsigned id, const Placement *wanted,
                                                      ComputeInstance **out) {
    REQUIRE(wanted, INVALID_ARGUMENT);
    return place_compute_instance(instance, id, wanted, out);
}

int nvmlComputeInstanceDestroy(ComputeInstance *compute) {
    TRY(load_compute(compute));
    Device *device = compute->parent->device;
    REQUIRE(!has_context(device), IN_USE);
    compute->parent = NULL;
    return save(device);
}
