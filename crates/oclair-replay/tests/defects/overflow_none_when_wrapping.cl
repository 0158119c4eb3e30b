kernel void k(global int *data, global int *counter)
{
    int x = data[get_global_id(0)];
    short narrow = x;
    narrow *= 30000;
    uint hash = (uint)x * 31 + narrow + (x << 4) + abs(x) + add_sat(x, x) + mad_hi(x, x, x) + (int)(x * 4L);
    int wrapped;
    hash += __builtin_add_overflow(x, x, &wrapped) + __builtin_ctz(x << 31 | INT_MIN);
    atomic_add(counter, hash);
    data[get_global_id(0)] = x < INT_MAX - 1 ? x + 2 : 0;
}
