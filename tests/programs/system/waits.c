/* Takes a free lock often, and then waits once for each sort of thing. It prints the mutex's
 * address. With the word "deadlock" it then waits until an alarm kills it. */
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t shelf = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static sem_t ticket;
static _Atomic int stage;
static _Atomic long waiter;

/* Returns once the other thread has reached that stage and gone to sleep in it. */
static void await_sleep(int wanted)
{
    char path[64], state = 0;

    while (stage != wanted)
        usleep(100);
    snprintf(path, sizeof(path), "/proc/self/task/%ld/syscall", waiter);
    for (long number = -1; number != SYS_futex; usleep(100)) {
        FILE *file = fopen(path, "r");

        if (!file || fscanf(file, "%ld%c", &number, &state) != 2) /* NOLINT(cert-err34-c) */
            number = file ? -1 : SYS_futex;
        if (file)
            fclose(file);
    }
}

static void *wait_for_everything(void *unused)
{
    waiter = syscall(SYS_gettid);
    stage = 1;
    errno = ENOENT;
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    stage = 2;
    pthread_rwlock_rdlock(&shelf);
    stage = 3;
    sem_wait(&ticket);
    printf("errno kept: %d\n", errno == ENOENT);
    pthread_mutex_lock(&mutex);
    printf("timed out: %d\n",
           pthread_cond_timedwait(&changed, &mutex, &(struct timespec){ 1 }) == ETIMEDOUT);
    return unused;
}

int main(int count, char **words)
{
    pthread_t thread;

    (void)words;
    sem_init(&ticket, 0, 0);
    for (int i = 0; i < 1000; i++) {
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
    }
    pthread_mutex_lock(&mutex);
    pthread_rwlock_wrlock(&shelf);
    pthread_create(&thread, NULL, wait_for_everything, NULL);
    await_sleep(1);
    pthread_mutex_unlock(&mutex);
    await_sleep(2);
    pthread_rwlock_unlock(&shelf);
    await_sleep(3);
    sem_post(&ticket);
    pthread_join(thread, NULL);
    printf("%ju\n", (uintmax_t)(uintptr_t)&mutex);
    if (count > 1) {
        fflush(stdout);
        setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 500000 }, NULL);
        pthread_mutex_lock(&mutex);
    }
    return 0;
}
