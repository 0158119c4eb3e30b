kernel void claim(volatile global int *top, global int *slots)
{
    int mine = *top, slot = -1;
    if (atomic_cmpxchg(top, mine, mine + 1) == mine)
        slot = mine;
    slots[get_global_id(0)] = slot;
}
