/* Usage: cuda_scenes SCENE [COUNT]. Uses CUDA, through the stand-in, in the way that a test needs.
 */
#include <cuda_runtime_api.h>
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "stand_in.h"

#define OWN_FRAME __attribute__((noinline, used))
/* The example's kernels, whose module the tests of stalls load. */
#define DIFFUSE "_Z7diffusePKfPfi"
#define RESCALE "_Z7rescalePfif"

static long count;
static volatile int after_call; /* keeps a call from becoming a jump */

static inline __attribute__((always_inline)) void launch(const char *name, unsigned blocks,
                                                         cudaStream_t stream)
{
    after_call =
        cudaLaunchKernel(name, (dim3){ blocks, 2, 3 }, (dim3){ 128, 4, 1 }, NULL, 512, stream);
}

OWN_FRAME static void solve(long launches)
{
    for (long i = 0; i < launches; i++)
        launch(DIFFUSE, 100, NULL);
}

OWN_FRAME static void tidy(cudaStream_t stream)
{
    launch(RESCALE, 50, stream);
}

OWN_FRAME static void *make_buffer(size_t size)
{
    void *buffer = NULL;

    after_call = cudaMalloc(&buffer, size);
    return buffer;
}

static void all_kinds(void)
{
    static char host[4096];
    void *device = make_buffer(4096), *scratch = make_buffer(1000), *pinned;
    cudaStream_t stream;
    cudaEvent_t event;

    cudaMallocHost(&pinned, 64);
    cudaStreamCreate(&stream);
    cudaEventCreate(&event);
    cudaMemcpy(device, host, 4096, cudaMemcpyHostToDevice);
    cudaMemsetAsync(scratch, 7, 1000, stream);
    solve(3);
    tidy(stream);
    cuLaunchKernel((CUfunction) "triton_add", 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL);
    launch("never_runs", 0, NULL);
    errno = EDOM;
    cudaGetLastError();
    cudaStreamQuery(stream);
    printf("errno %s\n", errno == EDOM ? "kept" : "changed");
    cudaEventRecord(event, stream);
    cudaEventSynchronize(event);
    cudaStreamSynchronize(stream);
    cudaMemcpyPeer(device, 0, scratch, 1, 256);
    cudaMemcpy(host, device, 16, cudaMemcpyDeviceToHost);
    cudaFree(scratch);
}

OWN_FRAME static cudaGraphExec_t capture_step(void)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;

    cudaStreamBeginCapture(NULL, cudaStreamCaptureModeGlobal);
    solve(2);
    tidy(NULL);
    cudaStreamEndCapture(NULL, &graph);
    after_call = cudaGraphInstantiate(&executable, graph, 0);
    return executable;
}

OWN_FRAME static void graphs(void)
{
    cudaGraphExec_t executable = capture_step();

    for (long i = 0; i < count; i++)
        after_call = cudaGraphLaunch(executable, NULL);
}

static void launches(void)
{
    solve(count);
    tidy(NULL);
}

static void *launch_on_thread(void *unused)
{
    solve(count);
    return unused;
}

static void threads(void)
{
    pthread_t others[4];

    for (size_t i = 0; i < 4; i++)
        pthread_create(&others[i], NULL, launch_on_thread, NULL);
    for (size_t i = 0; i < 4; i++)
        pthread_join(others[i], NULL);
}

/* The first kernel runs on into the window, and the window's last one beyond it. */
static void window(void)
{
    launch("before", 2000000, NULL);
    cudaProfilerStart();
    solve(2);
    cudaProfilerStop();
    launch("after", 1, NULL);
}

static void forks(void)
{
    int status = -1;

    solve(5);
    fflush(stdout);
    if (fork() == 0)
        exit(3);
    wait(&status);
    printf("child %d\n", WEXITSTATUS(status));
    tidy(NULL);
}

static void execs(void)
{
    solve(5);
    cudaDeviceSynchronize();
    execl("/proc/self/exe", "cuda_scenes", "launches", "2", (char *)NULL);
}

static void lingers(void)
{
    solve(5);
    cudaDeviceSynchronize();
    while (stand_in_has_records())
        usleep(10000);
    raise(SIGKILL);
}

static void abandons(void)
{
    solve(2);
    cudaDeviceSynchronize();
    launch("endless", 2000000000, NULL);
    exit(0);
}

static void resets(void)
{
    solve(2);
    cudaDeviceSynchronize();
    cudaDeviceReset();
    exit(0);
}

static void ignore_callback(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                            const void *data)
{
    (void)user, (void)domain, (void)id, (void)data;
}

/* What torch.profiler does first. If that fails, it leaves CUPTI alone. */
static void subscribe(void)
{
    CUpti_SubscriberHandle handle;

    printf("subscribe %d\n", (int)cuptiSubscribe(&handle, ignore_callback, NULL));
}

static void subscribes(void)
{
    subscribe();
    solve(3);
}

static void lend(uint8_t **buffer, size_t *size, size_t *most_records)
{
    *buffer = malloc(*size = 1 << 16);
    *most_records = 0;
}

static void discard(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t filled)
{
    (void)context, (void)stream, (void)size, (void)filled;
    free(buffer);
}

static void steals(void)
{
    solve(2);
    cudaDeviceSynchronize();
    cuptiActivityFlushAll(0);
    cuptiActivityRegisterCallbacks(lend, discard);
    solve(3);
}

/* Prints the CPU time of one launch, on all threads, in nanoseconds; and its peak memory in KiB. It
 * waits now and then, as a program must that is not to outrun its GPU. */
static void floods(void)
{
    clock_t start = clock();
    struct rusage usage;

    for (long i = 0; i < count; i++) {
        launch(DIFFUSE, 1, NULL);
        if (i % 4096 == 0)
            cudaDeviceSynchronize();
    }
    getrusage(RUSAGE_SELF, &usage);
    printf("%f %ld\n", (double)(clock() - start) * 1e9 / CLOCKS_PER_SEC / (double)count,
           usage.ru_maxrss);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        { "all-kinds", all_kinds },   { "graphs", graphs },
        { "launches", launches },     { "threads", threads },
        { "window", window },         { "forks", forks },
        { "execs", execs },           { "lingers", lingers },
        { "abandons", abandons },     { "resets", resets },
        { "steals", steals },         { "floods", floods },
        { "subscribes", subscribes }, { "subscribes-first", launches },
    };

    count = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    if (argc > 1 && strcmp(argv[1], "subscribes-first") == 0)
        subscribe();
    cudaFree(NULL);
    for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(scenes[0]); i++) {
        if (strcmp(scenes[i].name, argv[1]) == 0) {
            scenes[i].play();
            return cudaDeviceSynchronize();
        }
    }
    return 2;
}
