/* Numbers GPUs alike in every process of a machine, whichever of them each one can see. */
#include <dirent.h>
#include <stdio.h>
#include <strings.h>

#include "base/hash.h"
#include "base/text.h"
#include "record/recorder.h"

#define PCI_DEVICES "/sys/bus/pci/devices"
#define NVIDIA_GPUS "/proc/driver/nvidia/gpus"

enum {
    FIRST_UNPLACED = 1000, /* for a GPU that is known only by its name */
    UNPLACED_NUMBERS = 999000,
};

/* "0000:3b:00.0" as a number that sorts alike. GS_NONE if it is none. */
static int64_t parse_address(const char *text)
{
    int64_t address = 0;

    for (const char *separator = strchr(text, ':') == strrchr(text, ':') ? ":." : "::.";;
         separator++) {
        char *end;
        long part = strtol(text, &end, 16);

        if (end == text || part < 0 || part > 0xFFFF)
            return GS_NONE;
        address = address << 12 | part;
        if (!*separator || *end != *separator)
            return *separator == ':' ? GS_NONE : address << (*separator ? 12 : 0);
        text = end + 1;
    }
}

static void read_text(const char *folder, const char *entry, const char *name, char *text,
                      size_t size)
{
    char path[512];

    snprintf(path, sizeof(path), "%s/%s/%s", folder, entry, name);

    FILE *file = fopen(path, "re");

    text[file ? fread(text, 1, size - 1, file) : 0] = '\0';
    if (file)
        fclose(file);
}

static int64_t address_of_uuid(const char *uuid)
{
    DIR *folder = opendir(NVIDIA_GPUS);
    int64_t address = GS_NONE;
    char text[2048];

    for (const struct dirent *entry; folder && address == GS_NONE && (entry = readdir(folder));) {
        read_text(NVIDIA_GPUS, entry->d_name, "information", text, sizeof(text));
        if (strcasestr(text, uuid))
            address = parse_address(entry->d_name);
    }
    if (folder)
        closedir(folder);
    return address;
}

/* A display controller or accelerator, of NVIDIA or AMD: a server's console has another maker. */
static bool is_gpu(const char *entry)
{
    char class[16], vendor[16];

    read_text(PCI_DEVICES, entry, "class", class, sizeof(class));
    read_text(PCI_DEVICES, entry, "vendor", vendor, sizeof(vendor));
    return (gs_starts_with(class, "0x03") || gs_starts_with(class, "0x12")) &&
           (gs_starts_with(vendor, "0x10de") || gs_starts_with(vendor, "0x1002"));
}

/* In the order of the bus, as nvidia-smi lists them. */
static int64_t place_on_bus(int64_t address)
{
    DIR *folder = opendir(PCI_DEVICES);
    int64_t before = 0;
    bool is_there = false;

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int64_t other = parse_address(entry->d_name);

        if (other != GS_NONE && other <= address && is_gpu(entry->d_name)) {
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
    int64_t address = pci_address ? parse_address(pci_address) : GS_NONE;

    if (address == GS_NONE && uuid)
        address = address_of_uuid(uuid);

    int64_t place = address == GS_NONE ? GS_NONE : place_on_bus(address);

    if (place != GS_NONE || (!uuid && address == GS_NONE))
        return place;

    uint64_t hash =
        uuid ? gs_hash_bytes(uuid, strlen(uuid), 0) : gs_hash_integer((uint64_t)address);

    return FIRST_UNPLACED + (int64_t)(hash % UNPLACED_NUMBERS);
}
