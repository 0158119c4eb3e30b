void add(volatile global float *cell, float amount)
{
    union { uint bits; float value; } old, next;
    do {
        old.value = *cell;
        next.value = old.value + amount;
    } while (atomic_cmpxchg((volatile global uint *)cell, old.bits, next.bits) != old.bits);
}

kernel void total(global const float *in, global float *sum)
{
    add(sum, in[get_global_id(0)]);
}
