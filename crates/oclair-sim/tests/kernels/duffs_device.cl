// A `switch` into the middle of a loop.
// launch: 600/1 600/100 600/600
kernel void test(global long *out) {
    int count = get_global_id(0), turns = (count + 3) / 4, done = 0;
    if (count == 0) return;
    switch (count % 4) {
        case 0: do { done++;
        case 3:      done++;
        case 2:      done++;
        case 1:      done++;
                } while (--turns);
    }
    atom_add(out, done);
}
