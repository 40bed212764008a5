/* Prints the nanoseconds of a step, and the sum of the outputs. It is linked with a fixed PID or a tunable one. */
#include <stdio.h>
#include <time.h>

#include "errors.h"
#include "pid.h"

int main(void)
{
    const int count = sizeof errors / sizeof *errors, passes = 200;
    pid_state state;
    pid_outputs out;
    double total = 0.0;
    pid_init(&state);
    const clock_t start = clock();
    for (int pass = 0; pass < passes; pass++) {
        for (int k = 0; k < count; k++) {
            const pid_inputs in = {errors[k]};
            pid_step(&state, &in, &out);
            total += out.OUTPUT;
        }
    }
    printf("%g %.17g\n", 1e9 * (double)(clock() - start) / CLOCKS_PER_SEC / passes / count, total);
    return 0;
}
