kernel void rotate_cells(global int *cells, global int *sum)
{
    int i = get_global_id(0), l = get_local_id(0);
    cells[i] = i;
    barrier(CLK_GLOBAL_MEM_FENCE);
    atomic_add(sum, cells[(i + 1) % 1024]);
}
