kernel void insert(global const int *keys, volatile global int *table, global int *stored)
{
    int key = keys[get_global_id(0)], slot = key * 4 % 16;
    for (;; slot = (slot + 1) % 16) {
        int seen = table[slot];
        if (seen == 0 && atomic_cmpxchg(table + slot, seen, key) == 0)
            break;
    }
    atomic_inc(stored);
}
