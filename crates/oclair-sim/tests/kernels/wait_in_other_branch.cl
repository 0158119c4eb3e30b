// Even lanes wait in one arm for what odd lanes do in the other, and then the other way round.
// launch: 600/2 600/100 600/600
kernel void test(global long *out, global atomic_int *flags) {
    size_t id = get_global_id(0);
    if (id % 2 == 0) {
        while (!atomic_load(&flags[id + 1])) {}
        atomic_store(&flags[id], atomic_load(&flags[id + 1]) + 1);
    } else {
        atomic_store(&flags[id], (int)id);
        while (!atomic_load(&flags[id - 1])) {}
        atom_add(out, atomic_load(&flags[id - 1]) == id + 1);
    }
}
