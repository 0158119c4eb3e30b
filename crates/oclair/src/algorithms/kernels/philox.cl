// Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3".
// Gives 128 random bits for each counter and key.
static inline uint4 philox(uint4 counter, uint2 key) {
    const uint2 multipliers = (uint2)(0xD2511F53u, 0xCD9E8D57u), steps = (uint2)(0x9E3779B9u, 0xBB67AE85u);
    for (int rounds = 0; rounds < 10; rounds++, key += steps) {
        uint2 high = mul_hi(counter.even, multipliers), low = counter.even * multipliers;
        counter = (uint4)(high.y ^ counter.y ^ key.x, low.y, high.x ^ counter.w ^ key.y, low.x);
    }
    return counter;
}
