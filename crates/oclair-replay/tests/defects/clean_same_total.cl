kernel void totals(global int *out)
{
    int outer = 2, inner = 6 / outer;
    for (int i = 0; i < outer; i++)
        for (int j = 0; j < inner; j++) {
            out[get_global_id(0)] += j;
            barrier(CLK_GLOBAL_MEM_FENCE);
        }
}
