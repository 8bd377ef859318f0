// Mends the rounded sums of a table in the order of the stream. See src/gpu/launch/doubts.rs.

struct Arguments {
    Destination destination;
    double* rounded;
    // They take the place of the table's slacks, and so the stray comes after them.
    u64* tickets;
    u64* count;
    Spill* accumulators;
    u64 len;
    // The tickets that have an accumulator in this run.
    u64 first;
    u64 room;
    u64 hands_out;
};

constexpr u64 NO_TICKET = ~0ull;

struct SignedWords {
    const Spill& accumulator;

    DEVICE u64 operator[](u32 word) const { return accumulator.word(word); }
};

DEVICE void clear(Spill& accumulator) {
    for (u32 word = 0; word < WORDS; ++word) accumulator.magnitudes[0][word] = accumulator.magnitudes[1][word] = 0;
}

DEVICE void hand_out(const Arguments& arguments, u64 entry) {
    const bool has_stray = arguments.tickets[arguments.len] != 0;
    double& sum = arguments.rounded[entry];
    const u64 ticket = sum == sum || has_stray ? NO_TICKET : atomicAdd(arguments.count, 1ull);
    arguments.tickets[entry] = ticket;
    if (ticket < arguments.room) clear(arguments.accumulators[ticket]);
    if (has_stray) sum = from_bits(0x7ff8ull << 48);
}

DEVICE void redeem(const Arguments& arguments, u64 entry) {
    const u64 place = arguments.tickets[entry] - arguments.first;
    if (place >= arguments.room) return;
    const SignedWords words = {arguments.accumulators[place]};
    arguments.rounded[entry] = from_bits(round_words(words, {WORDS, WORDS}, {52, 11, 0}));
    clear(arguments.accumulators[place]);
}

extern "C" __global__ void kernel(const Arguments arguments) {
    if (!arguments.hands_out && *arguments.count <= arguments.first) return;
    const u64 step = (u64)gridDim.x * blockDim.x;
    for (u64 entry = (u64)blockIdx.x * blockDim.x + threadIdx.x; entry < arguments.len; entry += step) {
        arguments.hands_out ? hand_out(arguments, entry) : redeem(arguments, entry);
    }
}
