typedef struct { int history[300]; int calls; } Statistics;

kernel void work(global Statistics *statistics, global int *out)
{
    out[get_global_id(0)] = 1;
    if (statistics && get_global_id(0) == 0)
        statistics->calls++;
}
