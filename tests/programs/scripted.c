/* Does what its arguments say, one after another, logging through the core library if that is
 * there. The tests of the launcher are written in this little language. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/capture.h"

#define CORE(function) ((__typeof__(function) *)find(#function))

static volatile sig_atomic_t signal_count;
static uint64_t started;

static void (*find(const char *name))(void)
{
    union {
        void *address;
        void (*function)(void);
    } symbol = { dlsym(RTLD_DEFAULT, name) };

    return symbol.function;
}

static uint32_t range_label(struct gsc_thread *thread, const char *name)
{
    return CORE(gsc_label)(thread, &(struct gsc_label){ GS_REC_KIND_RANGE, .name = name });
}

static void log_ranges(struct gsc_thread *thread, long count, bool are_unique)
{
    __typeof__(gsc_begin) *begin = CORE(gsc_begin);
    __typeof__(gsc_end) *end = CORE(gsc_end);
    uint32_t label = range_label(thread, "tick");
    char name[32];

    for (long i = 0; i < count; i++) {
        if (are_unique && snprintf(name, sizeof(name), "tick %ld", i) > 0)
            label = range_label(thread, name);
        begin(thread, 0, label);
        end(thread, 0, NULL);
    }
}

static void log_deep(struct gsc_thread *thread, long depth)
{
    for (long i = 0; i < depth; i++)
        CORE(gsc_begin)(thread, 0, range_label(thread, "deep"));
    for (long i = 0; i < depth; i++)
        CORE(gsc_end)(thread, 0, NULL);
}

static void log_step(const char *step, const char *value)
{
    struct gsc_thread *thread = find("gsc_enter") ? CORE(gsc_enter)() : NULL;

    if (!thread)
        return;
    if (strcmp(step, "push") == 0)
        CORE(gsc_begin)(thread, 0, range_label(thread, value));
    else if (strcmp(step, "pop") == 0)
        CORE(gsc_end)(thread, 0, NULL);
    else if (strcmp(step, "start") == 0)
        started = CORE(gsc_start)(thread, range_label(thread, value));
    else if (strcmp(step, "stop") == 0)
        CORE(gsc_stop)(thread, started);
    else if (strcmp(step, "ranges") == 0 || strcmp(step, "unique") == 0)
        log_ranges(thread, strtol(value, NULL, 10), *step == 'u');
    else if (strcmp(step, "deep") == 0)
        log_deep(thread, strtol(value, NULL, 10));
    else if (strcmp(step, "capture") == 0)
        CORE(gsc_request_capture)(*value == '1');
    else
        abort();
    CORE(gsc_leave)(thread);
}

static void count_signal(int number)
{
    (void)number;
    signal_count++;
}

static void *run_steps(void *steps);

/* "thread", "fork" and "exec" do the steps up to the next "done", or else to the end. */
static char **skip_block(char **steps)
{
    while (*steps && strcmp(*steps, "done") != 0)
        steps++;
    return *steps ? steps : steps - 1;
}

static void run_in_threads(char **steps, long count, bool together)
{
    pthread_t threads[512];

    for (long i = 0; i < count; i++) {
        pthread_create(&threads[together ? i : 0], NULL, run_steps, steps);
        if (!together)
            pthread_join(threads[0], NULL);
    }
    for (long i = 0; together && i < count; i++)
        pthread_join(threads[i], NULL);
}

static void run_in_child(char **steps, bool waits)
{
    pid_t child = fork();

    if (child == 0) {
        run_steps(steps);
        _exit(0);
    }
    if (waits)
        waitpid(child, NULL, 0);
}

static void pause_for(long milliseconds)
{
    struct timespec rest = { milliseconds / 1000, milliseconds % 1000 * 1000000 };

    while (nanosleep(&rest, &rest) != 0)
        continue;
}

static bool do_plain_step(const char *step, const char *value)
{
    long number = strtol(value, NULL, 10);
    char line[64];

    if (strcmp(step, "say") == 0)
        puts(value);
    else if (strcmp(step, "pid") == 0)
        printf("%d\n", (int)getpid());
    else if (strcmp(step, "sleep") == 0)
        pause_for(number);
    else if (strcmp(step, "read") == 0)
        return fgets(line, sizeof(line), stdin) || true;
    else if (strcmp(step, "catch") == 0)
        sigaction((int)number,
                  &(struct sigaction){ .sa_handler = count_signal, .sa_flags = SA_RESTART }, NULL);
    else if (strcmp(step, "await") == 0)
        while (signal_count < number)
            pause_for(1);
    else if (strcmp(step, "caught") == 0)
        printf("%d\n", (int)signal_count);
    else if (strcmp(step, "raise") == 0)
        raise((int)number);
    else if (strcmp(step, "exit") == 0)
        exit((int)number);
    else
        return false;
    return true;
}

static void *run_steps(void *steps)
{
    for (char **at = steps; *at && strcmp(*at, "done") != 0; at++) {
        char step[32];
        const char *value = strchr(*at, '=') ? strchr(*at, '=') + 1 : "";

        snprintf(step, sizeof(step), "%.*s", (int)strcspn(*at, "="), *at);
        if (strcmp(step, "threads") == 0 || strcmp(step, "series") == 0) {
            run_in_threads(at + 1, strtol(value, NULL, 10), *step == 't');
            at = skip_block(at);
        } else if (strcmp(step, "fork") == 0 || strcmp(step, "orphan") == 0) {
            run_in_child(at + 1, *step == 'f');
            at = skip_block(at);
        } else if (strcmp(step, "exec") == 0) {
            execve("/proc/self/exe", at, (char *[]){ NULL });
        } else if (!do_plain_step(step, value)) {
            log_step(step, value);
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    run_steps(argv + (argc > 0));
    return 0;
}
