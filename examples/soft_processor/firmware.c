/* Controls a motor with the block's C and with its core, retunes both half way, and compares their bits. */

#include <stddef.h>

#include "pi.h"
#include "pi_driver.h"

#define CORE ((volatile uint32_t *)0x10000000)
#define CONSOLE (*(volatile uint32_t *)0x20000000)
#define FINISH (*(volatile uint32_t *)0x20000004)
#define SAMPLES 12

/* There is no C library, and compilers call these two. */
void *memset(void *to, int byte, size_t size)
{
    for (volatile char *at = to; size > 0; size--) {
        *at++ = (char)byte;
    }
    return to;
}

void *memcpy(void *to, const void *from, size_t size)
{
    while (size-- > 0) {
        ((volatile char *)to)[size] = ((const char *)from)[size];
    }
    return to;
}

static void print(const char *text)
{
    while (*text) {
        CONSOLE = (uint32_t)*text++;
    }
}

static void print_number(uint32_t number)
{
    if (number >= 10) {
        print_number(number / 10);
    }
    CONSOLE = '0' + number % 10;
}

static void print_bits(uint64_t bits)
{
    for (int digit = 0; digit < 16; digit++, bits <<= 4) {
        CONSOLE = (uint32_t) "0123456789abcdef"[bits >> 60];
    }
}

static uint64_t bits_of(double value)
{
    const union { double value; uint64_t bits; } word = {value};
    return word.bits;
}

static uint32_t cycles(void)
{
    uint32_t count;
    __asm__ volatile("rdcycle %0" : "=r"(count) : : "memory");
    return count;
}

static void require(bool holds, const char *what)
{
    if (!holds) {
        print("FAILED: ");
        print(what);
        print("\n");
        FINISH = 1;
    }
}

__attribute__((section(".text.start"))) void start(void)
{
    pi_state software;
    pi_driver hardware;
    pi_init(&software);
    require(pi_driver_open(&hardware, CORE) == PI_DRIVER_OK, "the core is another design");

    uint32_t in_software = 0, in_hardware = 0;
    double speed = 0.0;
    print("the C             the core\n");
    for (int sample = 0; sample < SAMPLES; sample++) {
        if (sample == SAMPLES / 2) {
            pi_tune(&software, &(pi_parameters){.kp = 3.5, .ki = 20.0});
            const pi_driver_tunables gains = {.kp = 3.5, .ki = 20.0};
            require(pi_driver_set_tunables(&hardware, &gains) == PI_DRIVER_OK, "the gains were refused");
            print("retuned\n");
        }
        pi_outputs computed;
        pi_driver_outputs read;
        const uint32_t before = cycles();
        pi_step(&software, &(pi_inputs){.setpoint = 1.1, .measured = speed}, &computed);
        const uint32_t between = cycles();
        const pi_driver_result result =
            pi_driver_step(&hardware, &(pi_driver_inputs){.setpoint = 1.1, .measured = speed}, &read);
        in_hardware += cycles() - between;
        in_software += between - before;

        require(result == PI_DRIVER_OK, "the core's step failed");
        print_bits(bits_of(computed.command));
        print("  ");
        print_bits(bits_of(read.command));
        print("\n");
        require(bits_of(computed.command) == bits_of(read.command), "they differ");
        speed += 0.1 * (read.command - speed);
    }

    print("PASSED: ");
    print_number(SAMPLES);
    print(" samples, identical in every bit\ncycles a sample: ");
    print_number(in_software / SAMPLES);
    print(" for the C, ");
    print_number(in_hardware / SAMPLES);
    print(" for the driver, in which the core itself takes at most ");
    print_number(CORE[PI_DRIVER_REG_MIN_PERIOD / 4]);
    print("\n");
    FINISH = 0;
}
