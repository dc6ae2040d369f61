#include "record/devices.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/text.h"

#define NVIDIA_GPUS "/proc/driver/nvidia/gpus"

enum {
    FIRST_UNPLACED = 1000, /* for a GPU that is known only by its name */
    UNPLACED_NUMBERS = 999000,
    MOST_KFD_NODES = 256,
};

const char *gs_sysfs(void)
{
    const char *root = getenv("GPUSCOPE_SYSFS");

    return root && *root ? root : "/sys";
}

bool gs_read_small_file(char *text, size_t size, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, path_format);
    vsnprintf(path, sizeof(path), path_format, arguments);
    va_end(arguments);

    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t got = fd < 0 ? -1 : read(fd, text, size - 1);

    text[gs_max(got, 0)] = '\0';
    if (fd >= 0)
        close(fd);
    return got > 0;
}

/* "0000:3b:00.0", "3b:00.0" or "0:3B:0" as domain, bus and device in one number; else GS_NONE.
 * The function is left out, since partitions of one GPU differ in it. */
static int64_t parse_address(const char *text)
{
    int64_t address = 0;
    size_t parts = 0;

    for (char *end;; text = end + 1) {
        long part = strtol(text, &end, 16);

        if (end == text || part < 0 || part > INT32_MAX || ++parts > 3)
            return GS_NONE;
        address = (address << 8) + part;
        if (*end != ':')
            return parts > 1 ? address : GS_NONE;
    }
}

static long property(const char *properties, const char *line_start)
{
    const char *line = strstr(properties, line_start);

    return line ? strtol(line + strlen(line_start), NULL, 10) : 0;
}

size_t gs_list_amd_gpus(struct gs_pci_address addresses[GS_MOST_GPUS])
{
    char text[4096] = "\n";
    size_t count = 0;

    for (int node = 0; node < MOST_KFD_NODES && count < GS_MOST_GPUS; node++) {
        /* In a container, the nodes of other GPUs are there but cannot be read. */
        gs_read_small_file(text + 1, sizeof(text) - 1,
                           "%s/class/kfd/kfd/topology/nodes/%d/properties", gs_sysfs(), node);

        unsigned location = (unsigned)property(text, "\nlocation_id ");

        if (property(text, "\nsimd_count ") > 0)
            snprintf(addresses[count++].text, sizeof(addresses->text), "%04x:%02x:%02x.0",
                     (unsigned)property(text, "\ndomain ") & 0xFFFFFF, location >> 8 & 0xFF,
                     location >> 3 & 0x1F);
    }
    return count;
}

static int64_t place_among_amd(int64_t address)
{
    struct gs_pci_address addresses[GS_MOST_GPUS];
    size_t count = gs_list_amd_gpus(addresses);

    for (size_t i = 0; i < count; i++) {
        if (parse_address(addresses[i].text) == address)
            return (int64_t)i;
    }
    return GS_NONE;
}

static int64_t address_of_uuid(const char *uuid)
{
    DIR *folder = opendir(NVIDIA_GPUS);
    int64_t address = GS_NONE;
    char text[2048];

    for (const struct dirent *entry; folder && address == GS_NONE && (entry = readdir(folder));) {
        if (gs_read_small_file(text, sizeof(text), NVIDIA_GPUS "/%s/information", entry->d_name) &&
            strcasestr(text, uuid))
            address = parse_address(entry->d_name);
    }
    if (folder)
        closedir(folder);
    return address;
}

static bool is_nvidia_gpu(const char *devices, const char *entry)
{
    char class[16], vendor[16];

    gs_read_small_file(class, sizeof(class), "%s/%s/class", devices, entry);
    gs_read_small_file(vendor, sizeof(vendor), "%s/%s/vendor", devices, entry);
    return gs_starts_with(class, "0x03") && gs_starts_with(vendor, "0x10de");
}

static int64_t place_among_nvidia(int64_t address)
{
    char devices[PATH_MAX];
    int64_t before = 0;
    bool is_there = false;

    snprintf(devices, sizeof(devices), "%s/bus/pci/devices", gs_sysfs());

    DIR *folder = opendir(devices);

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int64_t other = parse_address(entry->d_name);

        if (other != GS_NONE && other <= address && is_nvidia_gpu(devices, entry->d_name)) {
            before += other < address;
            is_there |= other == address;
        }
    }
    if (folder)
        closedir(folder);
    return is_there ? before : GS_NONE;
}

int64_t gs_physical_gpu(const char *uuid, const char *pci_address)
{
    int64_t address = pci_address ? parse_address(pci_address) : GS_NONE, place = GS_NONE;

    if (address == GS_NONE && uuid)
        address = address_of_uuid(uuid);
    if (address != GS_NONE)
        place = gs_or(place_among_nvidia(address), place_among_amd(address));
    if (place != GS_NONE || (!uuid && address == GS_NONE))
        return place;

    uint64_t hash =
        uuid ? gs_hash_bytes(uuid, strlen(uuid), 0) : gs_hash_integer((uint64_t)address);

    return FIRST_UNPLACED + (int64_t)(hash % UNPLACED_NUMBERS);
}
