/* A hook for each function. The PMPI names lead there too, since Fortran's bindings and other tools
 * call those. */
#include "runtimes/mpi/mpi.h"

#define FOR_ALL(X) GSM_FUNCTIONS(X##_ONE, X##_TWO)

#define NUMBER_ONE(name, sort, letters) NUMBER_##name,
#define NUMBER_TWO(name, sort, letters) NUMBER_##name, NUMBER_##name##_c,
enum {
    FOR_ALL(NUMBER) FUNCTION_COUNT
};

static struct gsr_hook hooks[FUNCTION_COUNT];

#define DEFINE(name, sort, letters, is_long)                                                  \
    static int hook_##name(GSR_PARAMETERS)                                                    \
    {                                                                                         \
        static const struct gsm_function function = { "MPI_" #name, letters, sort, is_long }; \
                                                                                              \
        return gsm_trace(&function, hooks[NUMBER_##name].original, GSR_ARGUMENTS);            \
    }
#define DEFINE_ONE(name, sort, letters) DEFINE(name, sort, letters, false)
#define DEFINE_TWO(name, sort, letters) \
    DEFINE(name, sort, letters, false) DEFINE(name##_c, sort, letters, true)
FOR_ALL(DEFINE)

#define HOOK_ONE(name, sort, letters) { "MPI_" #name, (gsr_function)hook_##name },
#define HOOK_TWO(name, sort, letters) HOOK_ONE(name, , ) HOOK_ONE(name##_c, , )
static struct gsr_hook hooks[FUNCTION_COUNT] = { FOR_ALL(HOOK) };

static bool recognise(const struct gsr_object *object)
{
    return gsr_object_symbol(object, "PMPI_Init") && gsr_object_symbol(object, "PMPI_Send");
}

const struct gsr_runtime gsr_mpi = {
    "mpi",        "P",
    "second-mpi", "A process loaded a second MPI library, whose calls are not recorded.",
    hooks,        GSC_COUNT(hooks),
    recognise,    gsm_adopt_library,
};
