/* The machine's GPUs, as the kernel shows them. */
#ifndef GS_RECORD_DEVICES_H
#define GS_RECORD_DEVICES_H

#include "base/basics.h"

enum {
    GS_MOST_GPUS = 128
};

struct gs_pci_address {
    char text[16]; /* "0000:3b:00.0" */
};

/* /sys, or GPUSCOPE_SYSFS where it is mounted elsewhere. */
const char *gs_sysfs(void);
/* A small file's text, cut to fit. False, with an empty text, if it cannot be read. */
bool gs_read_small_file(char *text, size_t size, const char *path_format, ...) GS_PRINTF(3, 4);

/* In the order in which ROCm's tools number them. Partitions of one GPU repeat its address. */
size_t gs_list_amd_gpus(struct gs_pci_address addresses[GS_MOST_GPUS]);

/* A number for the GPU that is the same in every process of the machine, whichever GPUs each can
 * see: as nvidia-smi or rocprofv3 give it, where that can be told. Either text may be NULL; with
 * neither it is GS_NONE. */
int64_t gs_physical_gpu(const char *uuid, const char *pci_address);

#endif
