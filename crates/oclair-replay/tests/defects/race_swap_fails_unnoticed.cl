kernel void claim(volatile global int *top, global int *won, global int *slots)
{
    int mine = *top, id = get_global_id(0);
    won[id] = 0;
    if (atomic_cmpxchg(top, mine, mine + 1) == mine)
        won[id] = 1;
    slots[id] = mine;
}
