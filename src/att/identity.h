#ifndef GS_ATT_IDENTITY_H
#define GS_ATT_IDENTITY_H

#include "base/context.h"

/* Covers the name, size, inode and times of each file in the open folder. It opens none of them: a
 * UI directory may have tens of thousands. `size` gets their total size. */
int gs_att_folder_identity(int folder, const struct gs_context *context, uint64_t *identity,
                           uint64_t *size, struct gs_error *err);
/* The same for one path; 0 if there is no such file. */
uint64_t gs_att_file_identity(const char *path);

#endif
