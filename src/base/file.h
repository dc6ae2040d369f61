/* File reads and writes that finish what they start. */
#ifndef GS_BASE_FILE_H
#define GS_BASE_FILE_H

#include <sys/types.h>

#include "base/error.h"

/* Opens a regular file for reading. Anything else, such as a pipe that would block, is an error. */
int gs_file_open(const char *path, int *fd, uint64_t *size, struct gs_error *err);

/* The bytes read, which are fewer than `size` only at the end of the file; or -1 with errno. */
ssize_t gs_file_read_at(int fd, void *data, size_t size, uint64_t offset);
/* 0, or -1 with errno. */
int gs_file_write_at(int fd, const void *data, size_t size, uint64_t offset);

/* TMPDIR, or else a folder that is usually on disk and not in memory. */
const char *gs_scratch_folder(void);
/* A nameless file there, open to read and write; or -1 with errno. */
int gs_scratch_file(void);

/* Creates the folder and its missing parents. 0, or -1 with errno. */
int gs_make_folders(const char *path, mode_t mode);

bool gs_is_folder(const char *path);

/* What follows the last slash. */
const char *gs_base_name(const char *path);

#endif
