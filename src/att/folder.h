/* Reads the files of a capture, and nothing that lies outside it. */
#ifndef GS_ATT_FOLDER_H
#define GS_ATT_FOLDER_H

#include "base/buffer.h"

enum {
    GS_ATT_FILE_PADDING = 64 /* zero bytes that follow what was read */
};

/* Opens a regular file directly in the open folder. -1 with errno; that is EPERM for a name with a
 * slash, a symbolic link that leads out of the folder, and anything but a regular file. */
int gs_att_open_file(int folder, const char *name, uint64_t *size);
/* The same, and replaces the buffer's content with the file's. 0, or -1 with errno. */
int gs_att_read_file(int folder, const char *name, struct gs_buffer *content);
/* "is missing", "leads outside the directory" and so on, for an errno of those two. */
const char *gs_att_file_fault(int number);

#endif
