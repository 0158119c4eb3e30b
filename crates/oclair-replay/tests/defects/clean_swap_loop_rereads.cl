float raise(volatile global float *cell, float value)
{
    float old;
    do {
        old = *cell;
    } while (atomic_cmpxchg((volatile global int *)cell, as_int(old), as_int(fmax(old, value))) != as_int(old));
    return old;
}

kernel void peak(global const float *in, global float *top, global float *before)
{
    before[get_global_id(0)] = raise(top, in[get_global_id(0)]);
}
