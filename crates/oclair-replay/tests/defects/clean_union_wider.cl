kernel void widen(global int *out)
{
    union { uchar byte; uint word; } u;
    u.byte = get_global_id(0);
    if ((u.word & 0xff) == 2)
        out[get_global_id(0)] = 1;
}
