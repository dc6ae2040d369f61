// Exceptions that pass through instrumented functions. The tests build it with several unwinders.
#include <cstdio>
#include <pthread.h>
#include <stdexcept>

namespace timed
{
long throws, passes, rethrows, catches, cleanups;

[[gnu::noinline]] void clean()
{
    cleanups++;
}

struct Guard {
    ~Guard()
    {
        clean();
    }
};

template <typename T> [[gnu::noinline]] T fail(T value)
{
    throws++;
    if (value < 0)
        pthread_exit(nullptr);
    if (value % 3)
        throw std::runtime_error("failed");
    return value;
}

[[gnu::noinline]] int pass(int value, int depth)
{
    Guard guard;

    passes++;
    return depth ? pass(value, depth - 1) : fail(value);
}

[[gnu::noinline]] int rethrow(int value)
{
    rethrows++;
    try {
        return pass(value, 2);
    } catch (const std::exception &) {
        if (value % 3 == 1)
            throw;
        return -1;
    }
}

[[gnu::noinline]] int survive(int value)
{
    catches++;
    try {
        return rethrow(value);
    } catch (const std::runtime_error &error) {
        return error.what()[0];
    }
}
} // namespace timed

static void *exit_thread(void *)
{
    timed::survive(-1);
    return nullptr;
}

int main(int count, char **)
{
    using namespace timed;
    pthread_t thread;

    for (int i = 0; i < 30; i++)
        std::printf("%d\n", survive(i));
    if (count > 1) {
        pthread_create(&thread, nullptr, exit_thread, nullptr);
        pthread_join(thread, nullptr);
    }
    std::printf("calls timed::clean() %ld\ncalls int timed::fail<int>(int) %ld\n"
                "calls timed::pass(int, int) %ld\ncalls timed::rethrow(int) %ld\n"
                "calls timed::survive(int) %ld\n",
                cleanups, throws, passes, rethrows, catches);
}
