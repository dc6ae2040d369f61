/* cmocka with its prerequisites, and what most unit tests need. */
#ifndef GS_TESTS_TESTING_H
#define GS_TESTS_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define GS_TEST(name) static void name(void **state __attribute__((unused)))

/* The same seed gives the same numbers on every host. */
uint64_t test_random(uint64_t *seed);
int64_t test_random_between(uint64_t *seed, int64_t least, int64_t most);

/* A new empty folder; test_remove_folder deletes it with its content and frees the name. */
char *test_make_folder(void);
void test_remove_folder(char *path);

#endif
