#pragma once

struct Launch {
    void (*kernel)(const void* arguments);
    const void* arguments;
    unsigned blocks, threads, warp_size, shared_bytes;
};

// False if the threads of a block wait for each other for ever.
bool run_grid(const Launch& launch);
