// Pointers that come out of private memory, and local ones that other work-items stored.
// launch: 600/1 600/3 600/100 600/600
typedef struct Node { struct Node *next; int value; } Node;

kernel void test(global long *out) {
    local Node ring[600];
    int id = get_global_id(0), slot = get_local_id(0), size = get_local_size(0), sum = 0;
    Node last = {0, id}, middle = {&last, 10}, first = {id % 2 ? &middle : &last, 100};
    for (Node *node = &first; node; node = node->next) sum += node->value;
    atom_add(&out[0], sum == 100 + id % 2 * 10 + id);

    ring[slot] = (Node){&ring[(slot + 1) % size], id};
    barrier(CLK_LOCAL_MEM_FENCE);
    atom_add(&out[1], ring[slot].next->next->value == id - slot + (slot + 2) % size);
}
