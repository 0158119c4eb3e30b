// Each kernel compares functions of sub-groups with a plain model, in which every work-item works out the others'
// values for itself. It counts its comparisons in `out[0]`, and leaves the line of one that fails in `out[1]`.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define LANE get_sub_group_local_id()
#define SIZE get_sub_group_size()
#define MOST get_max_sub_group_size()
#define EXPECT(condition) (atomic_inc(out), (condition) ? 0 : atomic_max(out + 1, __LINE__))

uint hash(uint lane, uint salt) {
    uint x = (lane + 131 * get_sub_group_id() + 977 * (uint)get_group_id(0) + salt * 7919) * 2654435761u;
    return (x ^ x >> 15) * 2246822519u >> 8;
}

int value(uint lane) { return (int)(hash(lane, 1) % 201) - 100; }

// Everyone in round 0, and about half in the others.
bool takes_part(uint lane, uint round) { return lane < SIZE && (round == 0 || hash(lane, round) & 1); }

// Those that skip a round must not run ahead into the next.
#define ROUNDS for (uint round = 0; round < 3; round++) if (takes_part(LANE, round))
#define EACH(lane) for (uint lane = 0; lane < SIZE; lane++) if (takes_part(lane, round))

#define SHUFFLED(call, source) { \
    int got = call; \
    if (takes_part(source, round)) EXPECT(got == value(source)); \
}

kernel void shuffles(global uint *out) {
    ROUNDS {
        uint any = hash(LANE, 9) % (MOST + 2);
        int own = value(LANE);
        SHUFFLED(sub_group_shuffle(own, any), any)
        SHUFFLED(sub_group_shuffle((char)own, any), any)
        SHUFFLED(sub_group_shuffle((half)own, any), any)
        SHUFFLED(sub_group_shuffle((double)own, any), any)
        SHUFFLED(sub_group_shuffle_xor(own, 5), LANE ^ 5)
        SHUFFLED(sub_group_shuffle_up(own, any), LANE - any)
        SHUFFLED(sub_group_shuffle_down((long)own, any), LANE + any)
        SHUFFLED(sub_group_rotate(own, -3), (LANE + 3 * MOST - 3) % MOST)
        SHUFFLED(sub_group_clustered_rotate(own, 7, 4), LANE / 4 * 4 + (LANE + 7) % 4)
        SHUFFLED(sub_group_non_uniform_broadcast((short2)(0, own), round).y, round)
        SHUFFLED(intel_sub_group_shuffle((float4)(0, 0, own, 0), any).z, any)
        SHUFFLED(intel_sub_group_shuffle_xor(own, 2), LANE ^ 2)
        uint delta = any % MOST, below = (LANE + MOST - delta) % MOST, above = (LANE + delta) % MOST;
        SHUFFLED(intel_sub_group_shuffle_up(own + 7, own, delta) - (delta > LANE ? 7 : 0), below)
        SHUFFLED(intel_sub_group_shuffle_down(own, own + 7, delta) - (LANE + delta >= MOST ? 7 : 0), above)
    }
}

kernel void votes(global uint *out) {
    ROUNDS {
        uint words[4] = {0}, count = 0, before = 0, first = ~0u, lowest = ~0u, highest = 0, all = 1;
        EACH(lane) {
            first = min(first, lane);
            all &= value(lane) > -90;
            if (value(lane) > 0) {
                words[lane / 32] |= 1u << lane % 32;
                count++, before += lane < LANE, lowest = min(lowest, lane), highest = lane;
            }
        }
        int own = value(LANE);
        uint4 ballot = sub_group_ballot(own > 0);
        EXPECT(ballot.x == words[0] && ballot.y == words[1] && ballot.z == words[2] && ballot.w == words[3]);
        EXPECT(!sub_group_elect() == (LANE != first));
        EXPECT(sub_group_broadcast_first(own) == value(first));
        EXPECT(!sub_group_non_uniform_any(own > 0) == !count);
        EXPECT(!sub_group_non_uniform_all(own > -90) == !all);
        EXPECT(sub_group_non_uniform_all_equal(LANE & 1 ? 0.0f : -0.0f));
        EXPECT(!sub_group_non_uniform_all_equal(own > 0 ? 1L << 40 : 0) == (count > 0 && !sub_group_non_uniform_all(own > 0)));
        EXPECT(!sub_group_inverse_ballot(ballot) == (own <= 0));
        EXPECT(!sub_group_ballot_bit_extract(ballot, first) == (value(first) <= 0));
        EXPECT(sub_group_ballot_bit_count(ballot) == count);
        EXPECT(sub_group_ballot_exclusive_scan(ballot) == before);
        EXPECT(sub_group_ballot_inclusive_scan(ballot) == before + (own > 0));
        uint lsb = sub_group_ballot_find_lsb(ballot), msb = sub_group_ballot_find_msb(ballot);
        if (count) EXPECT(lsb == lowest && msb == highest);
    }
    uint4 eq = get_sub_group_eq_mask(), lt = get_sub_group_lt_mask(), gt = get_sub_group_gt_mask();
    EXPECT(sub_group_ballot_bit_count(eq) == 1 && sub_group_ballot_find_lsb(eq) == LANE);
    EXPECT(sub_group_ballot_exclusive_scan(lt) == LANE && sub_group_ballot_bit_count(lt) == LANE);
    EXPECT(sub_group_ballot_inclusive_scan(gt) == 0 && sub_group_ballot_bit_count(gt) == MOST - 1 - LANE);
    EXPECT(all(get_sub_group_le_mask() == (lt | eq)) && all(get_sub_group_ge_mask() == (gt | eq)));
}

#define ARITHMETIC(name, type, identity, input, step) { \
    type total = identity, before = identity, through = identity, cluster = identity; \
    EACH(lane) { \
        type b = input(lane), a = total; \
        total = step; \
        if (lane < LANE) before = total; \
        if (lane <= LANE) through = total; \
        a = cluster; \
        if (lane / 4 == LANE / 4) cluster = step; \
    } \
    type own = input(LANE); \
    EXPECT(SAME(sub_group_non_uniform_reduce_##name(own), total)); \
    EXPECT(SAME(sub_group_non_uniform_scan_exclusive_##name(own), before)); \
    EXPECT(SAME(sub_group_non_uniform_scan_inclusive_##name(own), through)); \
    EXPECT(SAME(sub_group_clustered_reduce_##name(own, 4), cluster)); \
}
#define SAME(a, b) ((a) == (b))
#define ODD(lane) (hash(lane, 3) | 1)
#define RARE(lane) (hash(lane, 4) % 16 ? 0 : 6)

kernel void sums(global uint *out) {
    ROUNDS {
        ARITHMETIC(add, float, 0, value, a + b)
        ARITHMETIC(add, uchar, 0, value, a + b)
        ARITHMETIC(mul, ulong, 1, ODD, a * b)
        ARITHMETIC(min, char, CHAR_MAX, value, min(a, b))
        ARITHMETIC(max, double, -INFINITY, value, fmax(a, b))
    }
}

kernel void logic(global uint *out) {
    ROUNDS {
        ARITHMETIC(and, ushort, 0xffff, ~RARE, a & b)
        ARITHMETIC(or, int, 0, RARE, a | b)
        ARITHMETIC(xor, long, 0, value, a ^ b)
#undef SAME
#define SAME(a, b) (!(a) == !(b))
        ARITHMETIC(logical_and, int, 1, 6 - RARE, a && b)
        ARITHMETIC(logical_xor, int, 0, RARE, !a != !b)
    }
}

kernel void uniform_functions(global uint *out) {
    int sum = 0, least = SHRT_MAX, own = value(LANE);
    for (uint lane = 0; lane < SIZE; lane++) {
        sum += value(lane);
        if (lane < LANE) least = min(least, value(lane));
    }
    EXPECT(sub_group_reduce_add((char)own) == (char)sum);
    EXPECT(sub_group_scan_exclusive_min((short)own) == least);
    EXPECT(sub_group_broadcast((long3)(1, 2, own), SIZE - 1).z == value(SIZE - 1));
    EXPECT(intel_sub_group_reduce_add((short)own) == sum);

    // The work-items near the end read from beyond it, but no one uses what they get.
    for (uint delta = MOST / 2; delta > 0; delta /= 2) own += sub_group_shuffle_down(own, delta);
    if (LANE == 0 && SIZE == MOST && popcount(MOST) == 1) EXPECT(own == sum);
}

// The holder of a lock goes on while the rest of its batch spins.
kernel void under_a_lock(global uint *out) {
    local atomic_int lock;
    if (get_local_id(0) == 0) atomic_init(&lock, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    while (atomic_exchange_explicit(&lock, 1, memory_order_acquire, memory_scope_work_group)) {}
    atomic_store_explicit(&lock, 0, memory_order_release, memory_scope_work_group);
    sub_group_barrier(0);
    if (LANE % 2) EXPECT(sub_group_non_uniform_reduce_add(1) == SIZE / 2);
    EXPECT(sub_group_shuffle(value(LANE), SIZE - 1) == value(SIZE - 1));
}

kernel void blocks(global uint *out, global uint *data) {
    if (SIZE < MOST || MOST % 4) return (void)EXPECT(1);
    global uint *own = data + 4 * MOST * (get_group_id(0) * get_num_sub_groups() + get_sub_group_id());
    intel_sub_group_block_write4(own, (uint4)(0, 1, 2, 3) * MOST + LANE);
    sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
    EXPECT(own[3 * LANE] == 3 * LANE);
    EXPECT(all(intel_sub_group_block_read2(own + 1) == (uint2)(1, 1 + MOST) + LANE));
    EXPECT(intel_sub_group_block_read_us((global ushort *)own) == (LANE % 2 ? 0 : LANE / 2));
    EXPECT(intel_sub_group_block_read_ul2((global ulong *)own).y == upsample(2 * (MOST + LANE) + 1, 2 * (MOST + LANE)));
}
