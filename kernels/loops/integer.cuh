// The twins of `IntegerOperation` and `to_integer` in lattice/src/primitives.rs, for all the cases
// that C++ leaves undefined.

DEVICE u64 quotient(u64 a, u64 b) { return b == 0 ? 0 : b == ~0ull ? -a : (u64)((i64)a / (i64)b); }

DEVICE u64 truncated(double x) {
    return x != x ? 0 : x >= 0x1p63 ? ~0ull >> 1 : x <= -0x1p63 ? 1ull << 63 : (u64)(i64)x;
}
