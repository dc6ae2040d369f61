// Heat spreading over a plate, written as a first port to CUDA often is. Its flaws:
//   - diffuse gives neighbouring threads different rows, so its loads are not coalesced;
//   - each step allocates and frees its scratch plate;
//   - each step copies the whole plate to pageable memory, only to read one cell of it;
//   - the rows are then cooled by many tiny kernels. A graph replays the same work afterwards.
//
//   nvcc -O2 -g -lineinfo -arch=native cuda_heat.cu -o cuda_heat
//   gpuscope record -o heat.gsrec -- ./cuda_heat
#include <cuda_runtime.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) check(call, #call)
#define OWN_FRAME __attribute__((noinline))

// `make gpu-check` expects the counts that follow from these.
constexpr int SIDE = 2048, STEPS = 20, BANDS = 16, REPLAYS = 10, SETTLING_STEPS = 50;
constexpr size_t PLATE_BYTES = sizeof(float) * SIDE * SIDE;

static void check(cudaError_t error, const char *call)
{
    if (error != cudaSuccess) {
        fprintf(stderr, "%s: %s\n", call, cudaGetErrorString(error));
        exit(1);
    }
}

struct Range {
    explicit Range(const char *name)
    {
        nvtxRangePushA(name);
    }
    ~Range()
    {
        nvtxRangePop();
    }
};

__global__ void diffuse(const float *from, float *to, int side)
{
    int cell = blockIdx.x * blockDim.x + threadIdx.x;
    int row = cell % side, column = cell / side;
    int at = row * side + column;
    float heat = from[at];

    if (row > 0 && row < side - 1 && column > 0 && column < side - 1)
        heat = 0.25f * (from[at - side] + from[at + side] + from[at - 1] + from[at + 1]);
    to[at] = heat;
}

__global__ void rescale(float *cells, int count, float factor)
{
    int at = blockIdx.x * blockDim.x + threadIdx.x;

    if (at < count)
        cells[at] *= factor;
}

OWN_FRAME static void spread(float *plate, float *scratch, cudaStream_t stream)
{
    Range range("spread");

    diffuse<<<SIDE * SIDE / 256, 256, 0, stream>>>(plate, scratch, SIDE);
    diffuse<<<SIDE * SIDE / 256, 256, 0, stream>>>(scratch, plate, SIDE);
    CHECK(cudaGetLastError());
}

OWN_FRAME static void cool(float *plate, cudaStream_t stream)
{
    Range range("cool");

    for (int band = 1; band <= BANDS; band++)
        rescale<<<SIDE / 256, 256, 0, stream>>>(plate + band * SIDE, SIDE, 0.999f);
    CHECK(cudaGetLastError());
}

OWN_FRAME static float probe(const float *plate, float *host)
{
    Range range("probe");

    CHECK(cudaMemcpy(host, plate, PLATE_BYTES, cudaMemcpyDeviceToHost));
    return host[2 * SIDE + SIDE / 2];
}

OWN_FRAME static float step(float *plate, float *host, cudaStream_t stream)
{
    Range range("step");
    float *scratch;

    CHECK(cudaMalloc(&scratch, PLATE_BYTES));
    CHECK(cudaMemsetAsync(scratch, 0, PLATE_BYTES, stream));
    spread(plate, scratch, stream);
    cool(plate, stream);
    CHECK(cudaStreamSynchronize(stream));
    CHECK(cudaFree(scratch));
    return probe(plate, host);
}

OWN_FRAME static void cool_by_graph(float *plate, cudaStream_t stream)
{
    Range range("cool by graph");
    cudaGraph_t graph;
    cudaGraphExec_t executable;

    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    cool(plate, stream);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    for (int i = 0; i < REPLAYS; i++)
        CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaStreamSynchronize(stream));
}

// Returns the milliseconds that the GPU's own clock gives it.
OWN_FRAME static float settle(float *plate, cudaStream_t stream)
{
    Range range("settle");
    cudaEvent_t start, end;
    float *scratch, milliseconds;

    CHECK(cudaMalloc(&scratch, PLATE_BYTES));
    CHECK(cudaEventCreate(&start));
    CHECK(cudaEventCreate(&end));
    spread(plate, scratch, stream);
    CHECK(cudaEventRecord(start, stream));
    for (int i = 0; i < SETTLING_STEPS; i++)
        spread(plate, scratch, stream);
    CHECK(cudaEventRecord(end, stream));
    CHECK(cudaEventSynchronize(end));
    CHECK(cudaEventElapsedTime(&milliseconds, start, end));
    CHECK(cudaFree(scratch));
    return milliseconds;
}

int main()
{
    float *host = static_cast<float *>(calloc(1, PLATE_BYTES)), *plate, heat = 0;
    cudaStream_t stream;

    if (!host)
        return 1;
    for (int column = 0; column < SIDE; column++)
        host[column] = 100;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMalloc(&plate, PLATE_BYTES));
    CHECK(cudaMemcpy(plate, host, PLATE_BYTES, cudaMemcpyHostToDevice));
    for (int i = 0; i < STEPS; i++)
        heat = step(plate, host, stream);
    cool_by_graph(plate, stream);
    printf("heat %.3f\n", heat);
    printf("settled in %.0f us\n", 1000 * settle(plate, stream));
    CHECK(cudaFree(plate));
    free(host);
    return 0;
}
