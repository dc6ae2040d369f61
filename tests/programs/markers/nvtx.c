/* Usage: nvtx_scenes SCENE [COUNT]. Uses NVTX through NVIDIA's own headers. */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

#define ATTRIBUTES(type, member, value)                                     \
    (&(nvtxEventAttributes_t){ NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE, \
                               .messageType = NVTX_MESSAGE_TYPE_##type,     \
                               .message.member = (value) })
#define NARROW(text) ATTRIBUTES(ASCII, ascii, text)
#define WIDE(text) ATTRIBUTES(UNICODE, unicode, text)
#define REGISTERED(handle) ATTRIBUTES(REGISTERED, registered, handle)

static void *end_elsewhere(void *range)
{
    nvtxNameOsThreadW((uint32_t)pthread_self(), L"wörker");
    nvtxMarkA("on worker");
    nvtxRangeEnd(*(nvtxRangeId_t *)range);
    return NULL;
}

static void use_core(void)
{
    int depths[] = { nvtxRangePushA("outer"), 0, 0 };
    pthread_t worker;

    depths[1] = nvtxRangePushW(L"wide é€😀");
    depths[2] = nvtxRangePushEx(NARROW("inner"));
    printf("pushed %d %d %d\n", depths[0], depths[1], depths[2]);
    nvtxMarkW(L"wide mark");
    nvtxMarkEx(WIDE(L"mark ex"));
    for (int i = 0; i < 4; i++)
        printf("popped %d\n", nvtxRangePop());
    nvtxRangeEnd(nvtxRangeStartW(L"started wide"));
    nvtxRangeEnd(nvtxRangeStartEx(NARROW("started ex")));
    nvtxRangeEnd(0);

    nvtxRangeId_t crossing = nvtxRangeStartA("crossing");

    pthread_create(&worker, NULL, end_elsewhere, &crossing);
    pthread_join(worker, NULL);
    nvtxNameOsThreadA((uint32_t)gettid(), "leader");
    nvtxNameCategoryA(1, "unused");
}

/* The two domains' ranges overlap without nesting. */
static void use_domains(void)
{
    nvtxDomainHandle_t io = nvtxDomainCreateA("io"), math = nvtxDomainCreateW(L"mäth");
    nvtxStringHandle_t read = nvtxDomainRegisterStringA(io, "read");
    nvtxStringHandle_t sum = nvtxDomainRegisterStringW(math, L"∑");

    nvtxInitialize(NULL);
    nvtxDomainRangePushEx(io, REGISTERED(read));
    nvtxDomainRangePushEx(math, REGISTERED(sum));
    nvtxDomainRangePop(nvtxDomainCreateA("io"));
    nvtxDomainMarkEx(math, REGISTERED(read));
    nvtxDomainRangePop(math);
    nvtxDomainRangeEnd(io, nvtxDomainRangeStartEx(io, REGISTERED(read)));
    nvtxDomainRangePushEx(NULL, NARROW("default"));
    nvtxRangePop();
    nvtxDomainResourceDestroy(nvtxDomainResourceCreate(
        io, &(nvtxResourceAttributes_t){
                NVTX_VERSION, NVTX_RESOURCE_ATTRIB_STRUCT_SIZE,
                NVTX_RESOURCE_TYPE_GENERIC_THREAD_NATIVE, .identifier.ullValue = (uint64_t)gettid(),
                .messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = "resource" }));
    if (fork() == 0) {
        nvtxDomainMarkEx(io, NARROW("in child"));
        _exit(0);
    }
    wait(NULL);
    nvtxDomainDestroy(io);
}

static void use_badly(void)
{
    static wchar_t endless[100000];

    wmemset(endless, L'€', sizeof(endless) / sizeof(*endless) - 1);
    nvtxRangePushA(NULL);
    nvtxRangePushEx(NULL);
    nvtxRangePushW(endless);
    nvtxRangePushW((wchar_t[]){ 0xD800, 0x110000, 0 });
    nvtxRangePushEx(REGISTERED(nvtxDomainRegisterStringA(nvtxDomainCreateA(NULL), NULL)));
    for (int i = 0; i < 5; i++)
        nvtxRangePop();
    nvtxRangeEnd(12345);
    nvtxRangePushA("never closed");
}

/* Prints the CPU time of one range, in nanoseconds. */
static void use_often(long count)
{
    clock_t start = clock();

    for (long i = 0; i < count; i++) {
        nvtxRangePushA("a training step");
        nvtxRangePop();
    }
    printf("%f\n", (double)(clock() - start) * 1e9 / CLOCKS_PER_SEC / (double)count);
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";

    if (strcmp(scene, "core") == 0)
        use_core();
    if (strcmp(scene, "domains") == 0)
        use_domains();
    if (strcmp(scene, "badly") == 0)
        use_badly();
    if (strcmp(scene, "many") == 0 && argc > 2)
        use_often(strtol(argv[2], NULL, 10));
    return 0;
}
