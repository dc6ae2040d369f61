/* VeloQ's ids come first, in its order. A test runs every step. */
#include "verbs/recipe.h"

/* clang-format off */
const struct gs_recipe gs_recipes[] = {
    { "nvtx-breakdown", "Which ranges launch the most GPU work",
      "nvtx,roctx,range,phase,breakdown", "has_nvtx,has_kernels",
      { { "Kernel time under each path of ranges",
          "stats trace.sqlite --type kernel --group-by nvtx-path,no-name --limit 20" },
        { "The kernels of the heaviest range",
          "stats trace.sqlite --type kernel --nvtx step --limit 10" },
        { "Its instances, with the work that each launched",
          "slices trace.sqlite --name step --sort attributed_total --limit 5" } },
      "Work belongs to the range that launched it, however late it ran. The paths of stats count "
      "each kernel once, while slices include nested ranges. If much is under __no_nvtx__, look "
      "for other-thread-launches in quality, and add --any-thread." },

    { "nvtx-iteration-compare", "Which iterations are slow, and what differs in them",
      "step,iteration,outlier,jitter,regression", "has_nvtx",
      { { "The typical and the tail cost of each range", "slices trace.sqlite --aggregate" },
        { "The iterations with the most kernel time",
          "slices trace.sqlite --name step --sort attributed_kernel --limit 5" },
        { "The longest ones on the host",
          "slices trace.sqlite --name step --sort cpu_duration --limit 5" },
        { "All that ran in one; repeat it for a typical one",
          "stats trace.sqlite --from 10ms --to 20ms" } },
      "An iteration that is long on the host but usual on the GPU waited for something. One with "
      "more kernel time ran other or slower kernels: compare the rows by stable_key. Judge the "
      "first iterations apart, as they compile and allocate." },

    { "nvtx-evidence-first", "Whether the ranges are regular enough to number steps by",
      "nvtx,step,iteration,warmup,structure", "has_nvtx,has_kernels",
      { { "The longest paths of ranges", "info trace.sqlite" },
        { "How often each path repeats", "slices trace.sqlite --aggregate --group-by path" },
        { "The first instances of the likely step", "slices trace.sqlite --name step --limit 10" } },
      "A range is a step only if it repeats as often as the program iterates, with like work each "
      "time. iter_index counts from the first instance in the trace, which need not be the "
      "program's first. Unfinished instances were cut by the capture." },

    { "single-device-view", "What one GPU of several did",
      "device,gpu,process,scope", "multi_device",
      { { "Each process's devices", "info trace.sqlite" },
        { "The work of each", "stats trace.sqlite --type kernel --group-by device,no-name" },
        { "The kernels of one", "stats trace.sqlite --type kernel --device 0 --limit 10" } },
      "An ordinal means something only within its process, and every rank may call its GPU 0. Add "
      "--process or --rank then. meta.applied_scope says what an answer covers." },

    { "gpu-idle-audit", "When the GPU sat idle, and what it waited for",
      "idle,gap,bubble,starved,utilization", "has_kernels",
      { { "Times when no GPU worked", "gaps trace.sqlite --scope trace --limit 10" },
        { "The gaps of each GPU, and its idle total", "gaps trace.sqlite --limit 10" },
        { "The gaps of each stream", "gaps trace.sqlite --scope stream --limit 10" },
        { "The work that ended a gap, and when it was launched", "inspect trace.sqlite kernel:1" },
        { "What the host did during that gap",
          "stats trace.sqlite --type runtime,osrt,nvtx --from 10ms --to 20ms" } },
      "If launch_delay_ns of the work after a gap is short, the host was late: look at what it did. "
      "If it is as long as the gap, the work was queued and waited for another stream or GPU. Many "
      "short gaps hide below --min-duration, so compare the listed ones with the idle total." },

    { "cpu-side-bottleneck", "Which calls take the host's time",
      "cpu,host,api,launch,sync,overhead", NULL,
      { { "Calls to the GPU's libraries",
          "stats trace.sqlite --type runtime --collapse-versioned --limit 15" },
        { "Calls to the system", "stats trace.sqlite --type osrt --limit 15" },
        { "The longest single calls",
          "search trace.sqlite --type runtime --sort duration --with-nvtx --limit 5" },
        { "What one of them launched or waited for", "correlate trace.sqlite runtime:1" } },
      "Totals add up all threads, and an idle helper thread can top them with poll or futex. Time "
      "in a sync is no fault of the host while the GPU is busy. A call matters when the GPU is "
      "idle meanwhile, so repeat the totals within a gap." },

    { "multi-gpu-overlap", "How busy each GPU is, and how much of its work overlaps",
      "overlap,concurrency,streams,imbalance", "multi_device",
      { { "Busy time and overlap of each GPU", "concurrency trace.sqlite" },
        { "One GPU over time", "timeline trace.sqlite --device 0 --interval 10ms --limit 50" },
        { "Its work by stream", "stats trace.sqlite --device 0 --group-by stream --limit 20" } },
      "Compare union_busy_ns between GPUs: sums count overlapping work twice. A collective's kernel "
      "is busy while it waits for its peers, so the GPU with the least of them is the late one." },

    { "memcpy-asymmetry", "How fast copies are in each direction",
      "copy,bandwidth,pinned,pageable,transfer", "has_memcpy",
      { { "Bytes and bandwidth by direction", "stats trace.sqlite --type memcpy" },
        { "The longest copies, and who asked for them",
          "search trace.sqlite --type memcpy --sort duration --with-nvtx --limit 5" },
        { "The memory at both ends of one", "inspect trace.sqlite memcpy:1" },
        { "How much copying hides behind compute", "concurrency trace.sqlite" } },
      "Small copies are bound by latency, so judge gbps on large ones. A slow large copy often has "
      "pageable memory at one end. Only the part that overlaps no compute delays the program." },

    { "nvtx-context-attribution", "Which range and call launched an event",
      "nvtx,launch,caller,correlation", "has_nvtx",
      { { "Events with their innermost range",
          "search trace.sqlite --type kernel --sort duration --with-nvtx --limit 5" },
        { "All about one", "inspect trace.sqlite kernel:1" },
        { "Its call, and the other work of that call", "correlate trace.sqlite kernel:1" } },
      "nvtx_context.range_id is a row id: inspect it for the whole path. Work has no range if its "
      "call is not in the trace, or was made on another thread; quality counts both." },

    { "prep-then-query", "How to make a series of queries fast",
      "cache,prep,large,slow", NULL,
      { { "Build the whole cache once", "prep trace.sqlite" },
        { "What the trace holds", "info trace.sqlite" },
        { "Where the time went", "overview trace.sqlite" } },
      "Any verb builds the parts that it needs, so prep only moves the wait to the start. No answer "
      "depends on the cache." },

    { "rank-imbalance", "Which rank the others wait for",
      "rank,straggler,distributed,nccl,rccl,mpi", "multi_rank,has_kernels",
      { { "The files, and how their clocks were aligned", "summary ranks/" },
        { "Kernel time of each rank", "stats ranks/ --type kernel --group-by rank,no-name" },
        { "The part of it in collectives",
          "sql ranks/ \"SELECT rank, sum(duration_ns) FROM kernel WHERE name REGEXP '(?i)[nr]ccl' "
          "GROUP BY 1\"" },
        { "When the suspect's GPU was idle", "gaps ranks/ --rank 1 --limit 5" } },
      "A collective lasts until its last rank arrives, so the straggler has the least time in "
      "collectives. Compare moments across ranks only if quality has no warning about clocks." },

    { NULL },
};
/* clang-format on */
