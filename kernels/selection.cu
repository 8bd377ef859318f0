// Copies some components of some sites between packed memory and a message, site after site.
//
// The host defines Word as an integer of a real's size.

struct Arguments {
    Destination destination;
    Word* packed;
    Word* message;
    // Where the first component of each site lies.
    const u64* offsets;
    u64 words;
    u64 components;
    u64 lanes;
    u64 gathers;
};

extern "C" __global__ void kernel(const Arguments arguments) {
    const u64 step = (u64)gridDim.x * blockDim.x;
    for (u64 k = (u64)blockIdx.x * blockDim.x + threadIdx.x; k < arguments.words; k += step) {
        const u64 site = k / arguments.components, component = k % arguments.components;
        Word& packed = arguments.packed[arguments.offsets[site] + component * arguments.lanes];
        if (arguments.gathers) {
            arguments.message[k] = packed;
        } else {
            packed = arguments.message[k];
        }
    }
}
