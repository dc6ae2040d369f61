/* A library through which `busy` calls itself back. */
void plugin_run(void (*work)(void));

__attribute__((noinline)) static void NAME(void (*work)(void))
{
    volatile char frame[FRAME_BYTES];

    frame[0] = 0;
    work();
    frame[1] = frame[0];
}

void plugin_run(void (*work)(void))
{
    NAME(work);
}
