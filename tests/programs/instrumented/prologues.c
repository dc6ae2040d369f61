/* Calls the functions of prologues.S. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define FUNCTIONS(X)                 \
    X(timed_relative_with_immediate) \
    X(timed_short_branch)            \
    X(timed_calling)                 \
    X(timed_calling_indirectly)      \
    X(timed_marked)                  \
    X(timed_jumping)                 \
    X(timed_entering)                \
    X(refused_short)                 \
    X(refused_loop)                  \
    X(refused_entered)               \
    X(refused_unmovable)
#define DECLARE(name) int name(int);
#define CALL(name) try(#name, name);

enum {
    ROUNDS = 50000 /* enough for the hooks' slow paths too */
};

struct registers {
    uint64_t values[16 * 4 + 9];
    uint64_t flags_before, flags_after;
};

FUNCTIONS(DECLARE)
void call_with_registers(struct registers *registers);

static void try(const char *name, int (*function)(int))
{
    for (int i = 0; i < 3; i++)
        printf("%s %d\n", name, function(i));
    if (name[0] == 't')
        printf("calls %s 3\n", name);
}

static void check_registers(void)
{
    uint64_t random = 1;
    int changed = 0;

    for (int round = 0; round < ROUNDS; round++) {
        struct registers before, after;

        for (size_t i = 0; i < sizeof before.values / sizeof *before.values; i++)
            before.values[i] = random = random * 6364136223846793005U + 1;
        after = before;
        call_with_registers(&after);
        changed += memcmp(before.values, after.values, sizeof before.values) != 0 ||
                   after.flags_before != after.flags_after;
    }
    printf("%d changed\ncalls timed_touching_nothing %d\n", changed, ROUNDS);
}

int main(void)
{
    FUNCTIONS(CALL)
    puts("calls timed_padded 3");
    if (__builtin_cpu_supports("avx"))
        check_registers();
    return 0;
}
