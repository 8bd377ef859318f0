// Long accumulators: fixed point over the whole range of a double, as in src/base/exact/.
//
// Word k < LIMBS counts units of 2^(32k - 1074). The three words after those count the +inf, -inf
// and NaN that have been added. The host gives a block too few terms to wrap those counts.

// A double as it enters an accumulator.
struct Digits {
    u32 word;
    u32 lowest;
    // The digits for the words above.
    u64 rest;
    bool negative;

    DEVICE explicit Digits(double x) {
        const u64 bits = to_bits(x);
        const u32 exponent = (u32)(bits >> 52) & 0x7ff;
        const u64 fraction = bits & ((1ull << 52) - 1);
        const u64 significand = exponent ? fraction | 1ull << 52 : fraction;
        const u32 position = exponent ? exponent - 1 : 0;
        word = position / 32;
        lowest = (u32)significand << position % 32;
        rest = significand >> (32 - position % 32);
        negative = bits >> 63;
        if (exponent == 0x7ff) {
            word = LIMBS + (fraction ? 2 : negative);
            lowest = 1;
            rest = 0;
            negative = false;
        }
    }
};

// An accumulator in shared memory, for what the registers cannot hold.
//
// Shared memory adds 32 bits in hardware, but 64 only in a compare-and-swap loop. So the words are
// 32 bits wide and carry at once, and the two signs are kept apart to keep the carries short.
struct Spill {
    u32 magnitudes[2][WORDS];

    // Adds the low 32 bits of `count` to a word, and gives what is left for the next one.
    static DEVICE u64 add_digit(u32* word, u64 count) {
        const u32 digit = (u32)count;
        const bool carry = digit != 0 && atomicAdd(word, digit) + digit < digit;
        return (count >> 32) + carry;
    }

    // Three words nearly always do. Outside a loop, they keep the warp's threads together.
    DEVICE void add(double x) {
        const Digits digits(x);
        u32* word = &magnitudes[digits.negative][digits.word];
        u64 rest = digits.rest + add_digit(word, digits.lowest);
        rest = add_digit(++word, rest);
        rest = add_digit(++word, rest);
        while (rest != 0) rest = add_digit(++word, rest);
    }

    DEVICE i64 word(u32 k) const { return (i64)magnitudes[0][k] - (i64)magnitudes[1][k]; }
};

// The words that some sums occupy. Zeroed memory is the empty window, and `max` joins two.
struct Window {
    u32 end;
    u32 words_from_first;

    DEVICE u32 first() const { return end ? WORDS - words_from_first : 0; }

    DEVICE void include_atomically(const Window& other) {
        atomicMax(&end, other.end);
        atomicMax(&words_from_first, other.words_from_first);
    }
};

// The sums of one launch, in device memory. It is all zeros between launches.
//
// A block adds less than 2^38 to a word, so no grid can wrap one.
struct Totals {
    Window window;
    u32 retired_blocks;

    DEVICE u64* words(u32 sum) { return (u64*)this + HEADER_WORDS + (u64)sum * WORDS; }
};

// One thread's additions to the totals.
struct Deposits {
    Totals* totals;
    Window window;

    DEVICE void add_word(u32 sum, u32 word, i64 count) {
        if (count == 0) return;
        atomicAdd(totals->words(sum) + word, (u64)count);
        if (window.end <= word) window.end = word + 1;
        if (window.words_from_first < WORDS - word) window.words_from_first = WORDS - word;
    }

    DEVICE void add(u32 sum, double x) {
        const Digits digits(x);
        const i64 sign = digits.negative ? -1 : 1;
        add_word(sum, digits.word, sign * digits.lowest);
        add_word(sum, digits.word + 1, sign * (u32)digits.rest);
        add_word(sum, digits.word + 2, sign * (u32)(digits.rest >> 32));
    }
};
