kernel void claim(volatile global int *top, global int *owners)
{
    int mine;
    for (bool is_done = false; !is_done;) {
        mine = *top;
        if (mine < 100 && atomic_cmpxchg(top, mine, mine + 1) == mine)
            is_done = true;
    }
    owners[mine] = get_global_id(0);
}
