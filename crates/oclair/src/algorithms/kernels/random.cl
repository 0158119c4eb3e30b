// Each work-item makes one block of 128 bits, and from it PER_BLOCK numbers of the sequence.

typedef union {
    uint4 block;
    BITS parts[PER_BLOCK];
} Random;

#ifdef DIGITS
// From 0 to just below 1, in as many steps as the type can tell apart there.
WIDE fraction(BITS bits) { return ldexp((WIDE)(bits >> (8 * sizeof(BITS) - DIGITS)), -DIGITS); }
#endif

WIDE number(const Random *random, uint k) {
#if defined(IS_NORMAL)
    // The Box-Muller transform makes two numbers from each pair.
    WIDE radius = sqrt(-2 * log(1 - fraction(random->parts[k & ~1u]))), turn = 2 * fraction(random->parts[k | 1]);
    return radius * (k & 1 ? sinpi(turn) : cospi(turn));
#elif defined(DIGITS)
    return fraction(random->parts[k]);
#else
    return random->parts[k];
#endif
}

kernel void generate(global SCALAR *output, ulong count, ulong seed, ulong first) {
    ulong block = first / PER_BLOCK + get_global_id(0);
    Random random;
    random.block = philox((uint4)((uint)block, (uint)(block >> 32), 0, 0), (uint2)((uint)seed, (uint)(seed >> 32)));
#pragma unroll
    for (uint k = 0; k < PER_BLOCK; k++) {
        // This wraps round for the numbers before `first`.
        ulong index = get_global_id(0) * (ulong)PER_BLOCK + k - first % PER_BLOCK;
        if (index < count) store(number(&random, k), output, index);
    }
}
