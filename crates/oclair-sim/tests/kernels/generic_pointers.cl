// One access whose lanes go to three address spaces, directly and through a stored pointer.
// launch: 600/1 600/3 600/100 600/600
void add(int *to, int amount) { *to += amount; }

kernel void test(global long *out, global int *far) {
    local int near[600];
    int id = get_global_id(0), slot = get_local_id(0), own = far[id] = near[slot] = 0;
    int *places[3] = {&own, &near[slot], &far[id]};
    add(id % 3 == 0 ? (int *)&own : id % 3 == 1 ? (int *)&near[slot] : (int *)&far[id], 1);
    add(places[id % 3], id);
    atom_add(&out[0], own + near[slot] + far[id] == id + 1);
    atom_add(&out[1], (id % 3 == 0 ? own : id % 3 == 1 ? near[slot] : far[id]) == id + 1);
    atom_add(&out[2], !to_private(places[id % 3]) == (id % 3 != 0) && !to_local(places[id % 3]) == (id % 3 != 1));
}
