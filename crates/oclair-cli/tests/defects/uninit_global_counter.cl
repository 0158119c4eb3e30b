kernel void count(global int *total)
{
    atomic_add(total, 2);
}
