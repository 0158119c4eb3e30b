#define QUOTED(text) #text
#define HEADER(name) QUOTED(include/name.h)
#ifdef ONLY_AT_RUN_TIME
#define BONUSES "include/vendor.h"
#elif !defined(BONUSES)
#define BONUSES "bonus.h"
#endif

#include BONUSES
#include HEADER(records)

kernel void answer(global int *out) {
    out[0] = BONUS;
    out[1] = sizeof(real3);
    out[2] = __LINE__;
}
