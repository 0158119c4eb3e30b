kernel void smooth(global int *cells, global int *visits, global int *order)
{
    int g = get_group_id(0);
    int before = cells[(g + 3) % 4];
    cells[g] = before + 1;
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    order[atomic_inc(visits)] = g;
}
