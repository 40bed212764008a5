// Clocks the gateware, and plays the far end of its UART bit by bit.
#include <cstddef>
#include <cstdint>

#ifdef _WIN32
#define EXPORT extern "C" __declspec(dllexport)
#else
#define EXPORT extern "C" __attribute__((visibility("default")))
#endif

constexpr int CLOCK = 1 << 16; // time is counted in parts of a cycle, since a bit need not last a whole number

// Looking for change is a quarter of a cycle's work, so most cycles latch their registers blindly.
constexpr int CYCLES_A_LOOK = 16;
struct Blind : cxxrtl::observer {};
#define LATCH(bits) template <> template <> inline bool cxxrtl::wire<bits>::commit(Blind &) { curr = next; return true; }
#define LATCH_4(bits) LATCH(bits) LATCH(bits + 1) LATCH(bits + 2) LATCH(bits + 3)
#define LATCH_16(bits) LATCH_4(bits) LATCH_4(bits + 4) LATCH_4(bits + 8) LATCH_4(bits + 12)
LATCH_16(1) LATCH_16(17) LATCH_16(33) LATCH_16(49)

struct Board {
    cxxrtl_design::p_top top;
    int bit_time;
    uint32_t sending = 0; // bits still to put on rx, lowest first
    int send_time = 0;    // left of the bit that is on it
    int receive_bits = 0; // still to be sampled from tx
    uint32_t receiving = 0;
    int receive_time = 0; // until the next of them
};

struct Progress {
    uint64_t taken, given, cycles, idle;
};

EXPORT Board *board_create(int bit_time) {
    Board *board = new Board;
    board->bit_time = bit_time;
    board->top.p_rx.set<bool>(true);
    board->top.step();
    return board;
}

EXPORT void board_destroy(Board *board) { delete board; }

// Runs until nothing moves any more, the output is full, or the cycles are spent.
EXPORT void board_run(Board *board, const uint8_t *input, size_t input_size, uint8_t *output, size_t output_size,
                      uint64_t cycles, Progress *progress) {
    auto &top = board->top;
    Progress done = {};
    int still = 0;
    while (done.cycles < cycles && done.given < output_size && !done.idle) {
        if (board->send_time <= 0) {
            if (!board->sending && done.taken < input_size)
                board->sending = 0x200 | input[done.taken++] << 1;
            if (board->sending) {
                top.p_rx.set<bool>(board->sending & 1);
                board->sending >>= 1;
                board->send_time += board->bit_time;
            }
        }
        if (board->send_time > 0)
            board->send_time -= CLOCK;

        // Showing the model a rising edge every time costs one evaluation a clock, and not four.
        top.p_clk.set<bool>(true);
        top.prev_p_clk = cxxrtl::value<1>{0u};
        top.eval();
        Blind blind;
        const bool changed = still || done.cycles % CYCLES_A_LOOK == 0 ? top.commit() : top.commit(blind) || true;
        done.cycles++;

        const bool level = top.p_tx.get<bool>();
        if (!board->receive_bits && !level) {
            board->receive_bits = 10;
            board->receive_time = board->bit_time / 2;
        } else if (board->receive_bits && (board->receive_time -= CLOCK) <= 0) {
            board->receiving = board->receiving >> 1 | level << 9;
            board->receive_time += board->bit_time;
            if (!--board->receive_bits && level)
                output[done.given++] = board->receiving >> 1;
        }
        still = changed || board->sending || board->send_time > 0 || board->receive_bits ? 0 : still + 1;
        done.idle = still > 2;
    }
    *progress = done;
}
