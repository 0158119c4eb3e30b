use crate::client::*;

#[test]
fn flags_sizes_and_host_pointers_must_agree() {
    let context = Client::new().context;
    let refusal = |flags, size, host| create!(clCreateBuffer(context, flags, size, host)).unwrap_err();
    assert_eq!(refusal(CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, null_mut()), CL_INVALID_VALUE);
    assert_eq!(refusal(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 4, lend(&0)), CL_INVALID_VALUE);
    assert_eq!(refusal(0, 0, null_mut()), CL_INVALID_BUFFER_SIZE);
    assert_eq!(refusal(0, usize::MAX, null_mut()), CL_INVALID_BUFFER_SIZE);
    assert_eq!(refusal(CL_MEM_USE_HOST_PTR, 4, null_mut()), CL_INVALID_HOST_PTR);
    assert_eq!(refusal(0, 4, lend(&0)), CL_INVALID_HOST_PTR);
}

#[test]
fn a_sub_buffer_is_part_of_its_parent() {
    let client = Client::new();
    let flags = CL_MEM_READ_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_USE_HOST_PTR;
    let mut host = [0i32; 64];
    let parent = create!(clCreateBuffer(client.context, flags, 256, host.as_mut_ptr().cast())).unwrap();
    assert_eq!(sub_buffer(parent, 0, 4, 4), Err(CL_MISALIGNED_SUB_BUFFER_OFFSET));
    assert_eq!(sub_buffer(parent, 0, 128, usize::MAX), Err(CL_INVALID_VALUE));
    assert_eq!(sub_buffer(parent, CL_MEM_READ_WRITE, 0, 4), Err(CL_INVALID_VALUE));
    assert_eq!(sub_buffer(parent, CL_MEM_HOST_WRITE_ONLY, 0, 4), Err(CL_INVALID_VALUE));
    let part = sub_buffer(parent, 0, 128, 8).unwrap();
    assert_eq!(sub_buffer(part, 0, 0, 4), Err(CL_INVALID_MEM_OBJECT));
    assert_eq!(query!(u64, clGetMemObjectInfo(part, CL_MEM_FLAGS)), Ok(vec![flags]));
    assert_eq!(client.map(part, CL_MAP_WRITE, 0, 4), Err(CL_INVALID_OPERATION));
    client.store(part, 7, &[]);
    assert_eq!(client.map(part, CL_MAP_READ, 0, 8), Ok(lend(&host[32])));
    assert_eq!(host[31..34], [0, 7, 0]);
    assert_eq!(query!(Handle, clGetMemObjectInfo(part, CL_MEM_HOST_PTR)), Ok(vec![lend(&host[32])]));
    assert_eq!(
        enqueue!(clEnqueueCopyBuffer(client.queue, parent, part, 126, 0, 4)),
        Err(CL_MEM_COPY_OVERLAP)
    );
}

#[test]
fn transfers_stay_inside_the_buffer() {
    let client = Client::new();
    let (queue, buffer) = (client.queue, client.buffer(&[1u8, 2, 3, 4, 5, 6, 7, 8]));
    for (offset, size) in [(5, 4), (9, 0), (usize::MAX, 2)] {
        assert_eq!(
            enqueue!(clEnqueueWriteBuffer(queue, buffer, 1, offset, size, lend(&0))),
            Err(CL_INVALID_VALUE)
        );
    }
    assert_eq!(enqueue!(clEnqueueFillBuffer(queue, buffer, lend(&0), 3, 0, 3)), Err(CL_INVALID_VALUE));
    assert_eq!(enqueue!(clEnqueueFillBuffer(queue, buffer, lend(&0), 2, 1, 2)), Err(CL_INVALID_VALUE));
    enqueue!(clEnqueueFillBuffer(queue, buffer, lend(&[9u8, 0]), 2, 2, 4)).unwrap();
    enqueue!(clEnqueueCopyBuffer(queue, buffer, buffer, 6, 0, 2)).unwrap();
    enqueue!(clEnqueueWriteBuffer(queue, buffer, 0, 7, 1, lend(&1u8))).unwrap();
    assert_eq!(client.read::<u8>(buffer), [7, 8, 9, 0, 9, 0, 7, 1]);
}

#[test]
fn a_buffer_can_be_read_into_the_memory_under_it() {
    let client = Client::immediate();
    let mut host = [1u8, 2, 3, 4];
    let start = host.as_mut_ptr().cast();
    let buffer = create!(clCreateBuffer(client.context, CL_MEM_USE_HOST_PTR, 4, start)).unwrap();
    enqueue!(clEnqueueReadBuffer(client.queue, buffer, 1, 1, 3, start)).unwrap();
    assert_eq!(host, [2, 3, 4, 4]);
    enqueue!(clEnqueueWriteBuffer(client.queue, buffer, 1, 1, 3, start)).unwrap();
    assert_eq!(host, [2, 2, 3, 4]);
    enqueue!(clEnqueueReadBuffer(client.queue, buffer, 1, 0, 4, start)).unwrap();
    enqueue!(clEnqueueWriteBuffer(client.queue, buffer, 1, 0, 4, start)).unwrap();
    assert_eq!(host, [2, 2, 3, 4]);
}

#[test]
fn rectangles_follow_their_pitches() {
    let client = Client::new();
    let (queue, buffer) = (client.queue, client.buffer(&Vec::from_iter(0..32u8)));
    let at = |sizes: &[usize; 3]| sizes.as_ptr();
    let mut host = [0u8; 8];
    let to = host.as_mut_ptr().cast();
    let read = |origin, row| {
        enqueue!(clEnqueueReadBufferRect(
            queue,
            buffer,
            1,
            at(origin),
            at(&[0; 3]),
            at(&[2; 3]),
            row,
            16,
            0,
            0,
            to
        ))
    };
    assert_eq!(read(&[0, 0, 1], 4), Err(CL_INVALID_VALUE));
    assert_eq!(read(&[0, usize::MAX, 0], 4), Err(CL_INVALID_VALUE));
    assert_eq!(read(&[0; 3], 1), Err(CL_INVALID_VALUE));
    read(&[1, 2, 0], 4).unwrap();
    assert_eq!(host, [9, 10, 13, 14, 25, 26, 29, 30]);

    let copy = |to| {
        enqueue!(clEnqueueCopyBufferRect(
            queue,
            buffer,
            buffer,
            at(&[0; 3]),
            at(to),
            at(&[2, 2, 1]),
            4,
            0,
            4,
            0
        ))
    };
    assert_eq!(copy(&[1, 1, 0]), Err(CL_MEM_COPY_OVERLAP));
    copy(&[2, 0, 0]).unwrap();
    assert_eq!(client.read::<u8>(buffer)[..8], [0, 1, 0, 1, 4, 5, 4, 5]);
}

#[test]
fn a_map_is_counted_and_unmapped_once() {
    let client = Client::new();
    let buffer = client.buffer(&[1, 2]);
    assert_eq!(client.map(buffer, CL_MAP_READ | CL_MAP_WRITE_INVALIDATE_REGION, 0, 4), Err(CL_INVALID_VALUE));
    let mapped = client.map(buffer, CL_MAP_READ | CL_MAP_WRITE, 4, 4).unwrap();
    assert_eq!(query!(u32, clGetMemObjectInfo(buffer, CL_MEM_MAP_COUNT)), Ok(vec![1]));
    // SAFETY: one `int` is mapped.
    unsafe { *mapped.cast::<i32>() += 5 };
    enqueue!(clEnqueueUnmapMemObject(client.queue, buffer, mapped)).unwrap();
    assert_eq!(enqueue!(clEnqueueUnmapMemObject(client.queue, buffer, mapped)), Err(CL_INVALID_VALUE));
    assert_eq!(client.read::<i32>(buffer), [1, 7]);
    assert_eq!(client.findings(), []);
}
