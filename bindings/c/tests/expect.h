#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <latsum.h>

#define EXPECT(truth)                                                                        \
    do {                                                                                     \
        if (!(truth)) {                                                                      \
            fprintf(stderr, "%s:%d: %s\n%s\n", __FILE__, __LINE__, #truth, latsum_last_error()); \
            exit(EXIT_FAILURE);                                                              \
        }                                                                                    \
    } while (0)

#define SUCCEEDS(call) EXPECT((call) == LATSUM_OK)
#define REFUSES(call, cause) EXPECT((call) == LATSUM_INVALID_ARGUMENT && strstr(latsum_last_error(), cause))
