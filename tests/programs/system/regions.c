/* Five regions of three threads, each with one barrier inside, and a pause between them. */
#include <stdio.h>
#include <unistd.h>

__attribute__((noinline)) static int count_threads(void)
{
    int threads = 0;

#pragma omp parallel num_threads(3)
    {
#pragma omp critical
        {
            threads++;
            usleep(1000);
        }
#pragma omp barrier
        usleep(1);
    }
    return threads;
}

__attribute__((noinline)) static long add_up(void)
{
    long sum = 0;

#pragma omp parallel for num_threads(2) schedule(dynamic, 10) reduction(+ : sum)
    for (long i = 0; i < 1000; i++)
        sum += i;
    return sum;
}

int main(void)
{
    int threads = 0;

    for (int i = 0; i < 5; i++) {
        threads += count_threads();
        usleep(5000);
    }
    printf("%d %ld\n", threads, add_up());
    return 0;
}
