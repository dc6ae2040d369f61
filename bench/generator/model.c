#include "model.h"

#include <stdio.h>
#include <string.h>

static const char *const families[] = {
    "gemm_tn",
    "gemm_nn",
    "gemm_splitk_reduce",
    "flash_attention_fwd",
    "flash_attention_bwd",
    "vectorized_elementwise",
    "unrolled_elementwise",
    "layer_norm_fwd",
    "layer_norm_grad",
    "softmax_warp",
    "reduce_rows",
    "gelu_fused",
    "dropout_mask",
    "embedding_gather",
    "rotary_encode",
    "transpose_tiled",
    "index_select",
    "cross_entropy",
    "adam_multi_tensor",
    "cast_and_scale",
};

static const char *const operator_names[OPERATOR_COUNT] = {
    "addmm",   "mul",   "add",       "linear", "bmm",   "layer_norm", "softmax", "gelu",
    "dropout", "copy_", "sum",       "mean",   "div",   "sub",        "rsqrt",   "pow",
    "cat",     "index", "embedding", "matmul", "tanh",  "silu",       "where",   "masked_fill",
    "clone",   "neg",   "exp",       "log",    "clamp", "norm",       "gather",  "scatter",
    "cumsum",  "topk",  "sort",      "stack",  "lerp",  "sqrt",       "addcdiv", "nll_loss",
};

static void name_kernel(struct kernel *kernel, struct export_writer *writer, int index)
{
    static const char *const types[] = { "float", "__half", "__nv_bfloat16" };
    const char *family = families[(size_t)index % GS_COUNT(families)];
    int variant = index / (int)GS_COUNT(families);
    const char *type = types[variant % 3];
    int rows = 32 << variant % 5;
    int columns = 64 << variant / 5;
    char name[80];
    char text[768];

    snprintf(name, sizeof(name), "%s_%dx%d_kernel", family, rows, columns);
    kernel->short_name = export_string(writer, name);
    snprintf(text, sizeof(text),
             "void sim::native::%s<%s, sim::tile::Shape<(int)%d, (int)%d, (int)32>, "
             "sim::detail::OffsetCalculator<(int)%d, unsigned int, (bool)0>%s>(const T1 *, T1 *, "
             "T3, long)",
             name, type, rows, columns, 1 + index % 4,
             index % 3 ? ""
                       : ", sim::epilogue::LinearCombination<float, (int)8, sim::RoundStyle::"
                         "ToNearest>, sim::launch(sim::TensorIterator &)::[lambda() (instance 1)]");
    kernel->demangled_name = export_string(writer, text);
    snprintf(text, sizeof(text),
             "_ZN3sim6native%zu%sI%zu%sNS_4tile5ShapeILi%dELi%dELi32EEENS_6detail16OffsetCalculator"
             "ILi%dEjLb0EEEEEvPKT_PS9_T1_l",
             strlen(name), name, strlen(type), type, rows, columns, 1 + index % 4);
    kernel->mangled_name = export_string(writer, text);
}

/* Most kernels take a few microseconds; a few take hundreds. */
static int64_t invent_duration(uint64_t *random)
{
    int64_t ns = random_between(random, 1500, 6000);

    for (int doublings = 0; doublings < 7 && random_between(random, 0, 99) < 55; doublings++)
        ns *= 2;
    return ns;
}

static void invent_kernel(struct kernel *kernel, uint64_t *random)
{
    kernel->typical_ns = invent_duration(random);
    kernel->grid_x = random_between(random, 1, kernel->typical_ns / 16);
    kernel->grid_y = one_in(random, 3) ? random_between(random, 2, 64) : 1;
    kernel->block_x = 64 << random_between(random, 0, 3);
    kernel->registers = random_between(random, 16, 255);
    kernel->shared_bytes = one_in(random, 2) ? 1024 * random_between(random, 1, 48) : 0;
}

void invent_model(struct model *model, struct export_writer *writer, uint64_t *random)
{
    for (int i = 0; i < KERNEL_COUNT; i++) {
        name_kernel(&model->kernels[i], writer, i);
        invent_kernel(&model->kernels[i], random);
    }
    model->all_reduce = (struct kernel){
        .typical_ns = 300000, .grid_x = 8, .grid_y = 1, .block_x = 512, .registers = 96
    };
    model->all_reduce.short_name = export_string(writer, "ncclDevKernel_AllReduce_Sum_f32_RING_LL");
    model->all_reduce.demangled_name =
        export_string(writer, "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgs)");
    model->all_reduce.mangled_name =
        export_string(writer, "_Z39ncclDevKernel_AllReduce_Sum_f32_RING_LL17ncclDevKernelArgs");

    for (int i = 0; i < OPERATOR_COUNT; i++)
        model->operators[i] =
            (struct op){ operator_names[i], i * (KERNEL_COUNT / OPERATOR_COUNT), 5 + i % 3 };

    /* Every operator gets a place, and the rest go mostly to the first few. */
    for (int place = 0; place < LAYER_COUNT * OPERATORS_PER_LAYER; place++) {
        int64_t bound = random_between(random, 0, OPERATOR_COUNT - 1);

        bound = random_between(random, 0, bound);
        model->layers[place / OPERATORS_PER_LAYER][place % OPERATORS_PER_LAYER] =
            place % 5 == 0 ? place / 5 % OPERATOR_COUNT : (int)random_between(random, 0, bound);
    }
}
