/* A thread that gathers what cannot wait for the launcher's own. */
#ifndef GS_RECORD_CPU_HELPER_H
#define GS_RECORD_CPU_HELPER_H

#include <pthread.h>
#include <stdbool.h>

struct cpu_helper {
    int stop; /* becomes readable when the thread should return; -1 if there is no thread */
    pthread_mutex_t lock;
    pthread_t thread;
};

#define CPU_IDLE_HELPER ((struct cpu_helper){ -1, PTHREAD_MUTEX_INITIALIZER })

bool cpu_helper_start(struct cpu_helper *helper, void *(*run)(void *), void *user);
void cpu_helper_stop(struct cpu_helper *helper);

#endif
