// The way from the totals to the host: the device's half of src/gpu/mailbox.rs.

// These belong to the stream, so launches on other streams cannot disturb them.
struct Destination {
    Totals* totals;
    // Mapped host memory.
    volatile u64* mailbox;
    // Device memory, where later kernels find the rounded sums.
    u64* resident;
    u32 stamp;
    // 4 or 8 to round to a float or a double, and 0 for the words themselves.
    u32 rounded_bytes;

    // Each half goes in one store with the launch's stamp, so the host needs no fence to trust it.
    DEVICE void send(u64 position, u64 value) const {
        store_both(mailbox + 2 * position, (u64)stamp << 32 | (u32)value, (u64)stamp << 32 | value >> 32);
    }

    // How many positions are set aside for this many sums.
    DEVICE u64 positions(u64 sums) const { return rounded_bytes ? sums : 1 + sums * WORDS; }

    // A whole block sends all the sums, and leaves the totals clear for the next launch.
    DEVICE void publish(u32 sums, Window window) const {
        const u32 first = window.first(), len = window.end - first;
        const Format format = rounded_bytes == 4 ? Format{23, 8, 1074 - 149} : Format{52, 11, 0};
        if (rounded_bytes == 0 && threadIdx.x == 0) send(0, (u64)len << 32 | first);
        for (u32 sum = threadIdx.x; sum < sums; sum += blockDim.x) {
            u64* const words = totals->words(sum);
            if (rounded_bytes != 0) send(sum, resident[sum] = round_words(words, window, format));
#pragma unroll 1
            for (u32 k = 0; k < len; ++k) {
                if (rounded_bytes == 0) send(1 + (u64)sum * len + k, words[first + k]);
                words[first + k] = 0;
            }
        }
    }
};
