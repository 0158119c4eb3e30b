kernel void blend(global const int4 *mask, global int4 *out)
{
    int4 low, high;
    low.lo = (int2)(1, 2);
    high.hi = (int2)(3, 4);
    int4 a = select(high, low, *mask), b = *mask ? low : high, c = bitselect(high, low, *mask);
    if (all(a == b) && all(b == c))
        out[get_global_id(0)] = a;
}
