kernel void test(global int *out)
{
    int owner;
    atomic_cmpxchg(&out[get_global_id(0)], 0, owner);
}
