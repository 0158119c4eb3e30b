kernel void count(volatile global uint *word)
{
    union { uint all; uchar bytes[4]; } old, next;
    do {
        next.all = old.all = *word;
        next.bytes[get_global_id(0) % 4]++;
    } while (atomic_cmpxchg(word, old.all, next.all) != old.all);
}
