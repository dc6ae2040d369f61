#include <stdio.h>

#include "roctx.h"

void use_roctx(void)
{
    printf("%d\n", roctxNameOsThread("leader"));
    roctxMarkA("before");
    printf("%d\n", roctxProfilerResume(0));
    printf("%d\n", roctxRangePushA("step"));

    uint64_t first = roctxRangeStartA("first"), second = roctxRangeStartA("second");

    roctxRangeStop(first);
    roctxMarkA("between");
    roctxRangeStop(second);
    printf("%d\n", roctxRangePop());
    printf("%d\n", roctxProfilerPause(0));
    roctxMarkA("after");
}
