kernel void permute(global const uint2 *mask, global int *out)
{
    int4 v;
    v.lo = (int2)(5, 6);
    int2 picked = shuffle(v, *mask);
    *out = picked.x + picked.y;
}
