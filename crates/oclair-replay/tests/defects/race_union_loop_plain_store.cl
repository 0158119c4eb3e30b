void add(volatile global float *cell, float amount)
{
    union { uint bits; float value; } old, next;
    do {
        old.value = *cell;
        next.value = old.value + amount;
        *cell = next.value;
    } while (next.bits == old.bits);
}

kernel void total(global const float *in, global float *sum)
{
    add(sum, in[get_global_id(0)]);
}
