#include "state.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static const char *const LAYERS[] = {"/run/lab-gpu/until-reset", "/run/lab-gpu/until-reboot", "/var/lib/lab-gpu"};

static void locate(char path[TEXT_SIZE], Lifetime lifetime, int gpu, const char *key) {
    if (gpu == NODE)
        snprintf(path, TEXT_SIZE, "%s/node/%s", LAYERS[lifetime], key);
    else
        snprintf(path, TEXT_SIZE, "%s/%d/%s", LAYERS[lifetime], gpu, key);
}

const char *text(int gpu, const char *key) {
    static __thread char value[TEXT_SIZE];
    char path[TEXT_SIZE];
    for (Lifetime lifetime = UNTIL_RESET; lifetime <= UNTIL_REPLACE; lifetime++) {
        locate(path, lifetime, gpu, key);
        int file = open(path, O_RDONLY | O_CLOEXEC);
        if (file < 0) continue;
        ssize_t length = read(file, value, sizeof value - 1);
        close(file);
        value[length > 0 ? length : 0] = '\0';
        return value;
    }
    return "";
}

long number(int gpu, const char *key) { return atol(text(gpu, key)); }

bool is(int gpu, const char *key, const char *value) { return strcmp(text(gpu, key), value) == 0; }

void store(int gpu, const char *key, Lifetime lifetime, const char *value) {
    char path[TEXT_SIZE], draft[TEXT_SIZE + 16];
    locate(path, lifetime, gpu, key);
    snprintf(draft, sizeof draft, "%s.%d", path, getpid());
    int file = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
    if (file < 0 || fchmod(file, 0644) || dprintf(file, "%s", value) < 0 || close(file) || rename(draft, path)) {
        perror(path);
        abort();
    }
    for (Lifetime other = UNTIL_RESET; other <= UNTIL_REPLACE; other++) {
        locate(path, other, gpu, key);
        if (other != lifetime) unlink(path);
    }
}

void store_number(int gpu, const char *key, Lifetime lifetime, long value) {
    char digits[24];
    snprintf(digits, sizeof digits, "%ld", value);
    store(gpu, key, lifetime, digits);
}

static bool hung(int gpu, const char *key) { return number(gpu, key) || is(gpu, key, "stuck"); }

void hang_while(int gpu, const char *key) {
    if (!hung(gpu, key)) return;
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    /* Like a process in state D, the twin keeps the caller's pipes and device files open after a kill. */
    bool twin = is(gpu, key, "stuck") && fork() == 0;
    if (twin) {
        setsid();
        sigprocmask(SIG_SETMASK, &before, NULL); /* so that it does not delay a shutdown */
        signal(SIGTERM, SIG_DFL);
    }
    while (hung(gpu, key)) usleep(100000);
    if (twin) _exit(0);
    sigprocmask(SIG_SETMASK, &before, NULL);
}

int open_device(int gpu) {
    char path[TEXT_SIZE] = "/dev/nvidiactl";
    if (gpu != NODE) snprintf(path, sizeof path, "/dev/nvidia%ld", number(gpu, "minor"));
    return open(path, O_RDWR | O_CLOEXEC);
}

bool has_address(int gpu, const char *bus_id) {
    unsigned domain, bus, device;
    char address[32];
    if (sscanf(bus_id, "%x:%x:%x", &domain, &bus, &device) != 3) return false;
    snprintf(address, sizeof address, "%04x:%02x:%02x", domain, bus, device);
    return is(gpu, "pci", address);
}

int slice_count(int gpu) {
    int count = 0;
    for (const char *rest = text(gpu, "mig_instances"); *rest; rest++) count += *rest == ':';
    return count;
}

const char *slice_uuid(int gpu, int slice) {
    static __thread char uuid[TEXT_SIZE];
    unsigned first;
    char rest[40];
    sscanf(text(gpu, "uuid"), "GPU-%8x%39s", &first, rest);
    snprintf(uuid, sizeof uuid, "MIG-%08x%s", ~first + slice, rest);
    return uuid;
}

void call_daemon(const char *socket_path, int gpu) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", socket_path);
    int peer = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    char digit = '0' + gpu;
    if (connect(peer, (struct sockaddr *)&address, sizeof address) == 0 && send(peer, &digit, 1, MSG_NOSIGNAL) == 1)
        recv(peer, &digit, 1, 0);
    close(peer);
}
