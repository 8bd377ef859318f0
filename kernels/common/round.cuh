// The one rounding, to nearest with ties to even: the twin of src/base/exact/window.rs.

struct Format {
    u32 fraction_bits;
    u32 exponent_bits;
    // The accumulator's bit that equals the smallest subnormal.
    u32 least_bit;
};

// The highest non-zero digit of a magnitude with the two below it, and whether any lower one is set.
struct Leading {
    u32 top;
    u64 below;
    bool sticky;
    u32 top_word;

    DEVICE void push(u32 digit, u32 word) {
        sticky |= (u32)below != 0;
        below = below >> 32 | (u64)top << 32;
        top = digit;
        top_word = word;
    }

    // The exponent and fraction fields. An overflow gives those of infinity, or more.
    DEVICE u64 encode(Format format) const {
        if (top == 0) return 0;
        const u32 top_bits = 32 - __clz(top);
        const u64 bits = (u64)top << (64 - top_bits) | below >> top_bits;
        const bool inexact = sticky || below << (64 - top_bits) != 0;

        const u32 highest = 32 * top_word + top_bits - 1;
        const bool normal = highest >= format.least_bit + format.fraction_bits;
        const u32 last_kept = normal ? highest - format.fraction_bits : format.least_bit;
        // Sums of a format's own numbers are multiples of its least bit, so some bit is kept.
        const u32 dropped = 63 - (highest - last_kept);
        const u64 kept = bits >> dropped, rest = bits << (64 - dropped), half = 1ull << 63;
        const bool rounds_up = rest > half || (rest == half && (inexact || kept & 1));
        // The implicit bit, and a carry out of the fraction, each step the exponent field.
        return ((u64)(last_kept - format.least_bit) << format.fraction_bits) + kept + rounds_up;
    }
};

// The bits of the rounded value of an accumulator whose words outside the window are zero.
template <typename Words>
DEVICE u64 round_words(const Words& words, Window window, Format format) {
    const u64 sign_bit = 1ull << (format.exponent_bits + format.fraction_bits);
    const u64 infinity = sign_bit - (1ull << format.fraction_bits);
    if (window.end > LIMBS) {
        const bool plus = words[LIMBS], minus = words[LIMBS + 1], nan = words[LIMBS + 2];
        if (nan || (plus && minus)) return infinity | 1ull << (format.fraction_bits - 1);
        if (plus || minus) return minus ? sign_bit | infinity : infinity;
    }

    const u32 first = window.first(), end = window.end < LIMBS ? window.end : LIMBS;
    i64 carry = 0;
#pragma unroll 1
    for (u32 word = first; word < end; ++word) carry = ((i64)words[word] + carry) >> 32;
    const bool negative = carry < 0;

    Leading recent = {}, leading = {};
    carry = 0;
    // One more digit takes the last carry.
#pragma unroll 1
    for (u32 word = first; word <= end; ++word) {
        const i64 limb = word < end ? words[word] : 0;
        const i64 total = (negative ? -limb : limb) + carry;
        carry = total >> 32;
        recent.push((u32)total, word);
        if (recent.top != 0) leading = recent;
    }
    const u64 magnitude = leading.encode(format);
    return (negative ? sign_bit : 0) | (magnitude < infinity ? magnitude : infinity);
}
