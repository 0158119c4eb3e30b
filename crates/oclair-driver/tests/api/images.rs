use oclair_report::Kind;

use crate::client::*;

type Format = (cl_channel_order, cl_channel_type);

const FLOATS: Format = (CL_R, CL_FLOAT);
const ALL: [usize; 3] = [0; 3];

/// `size` has the width, the height, the depth and the array size.
fn description(image_type: cl_mem_object_type, size: [usize; 4]) -> cl_image_desc {
    let [image_width, image_height, image_depth, image_array_size] = size;
    // SAFETY: the other fields are numbers and a pointer.
    cl_image_desc {
        image_type,
        image_width,
        image_height,
        image_depth,
        image_array_size,
        ..unsafe { std::mem::zeroed() }
    }
}

fn flat(width: usize, height: usize) -> cl_image_desc {
    description(CL_MEM_OBJECT_IMAGE2D, [width, height, 0, 0])
}

impl Client {
    /// An empty `texels` gives no host pointer.
    fn try_image<T>(
        self,
        flags: cl_mem_flags,
        format: Format,
        description: cl_image_desc,
        texels: &[T],
    ) -> Result<Handle, cl_int> {
        let format = cl_image_format { image_channel_order: format.0, image_channel_data_type: format.1 };
        let host = if texels.is_empty() { null_mut() } else { texels.as_ptr().cast_mut().cast() };
        create!(clCreateImage(self.context, flags, &format, &description, host))
    }

    fn image<T>(self, format: Format, description: cl_image_desc, texels: &[T]) -> Handle {
        self.try_image(CL_MEM_COPY_HOST_PTR, format, description, texels).unwrap()
    }

    fn texels<T: Clone + Default>(self, image: Handle, extent: [usize; 3]) -> Vec<T> {
        let texel = query!(usize, clGetImageInfo(image, CL_IMAGE_ELEMENT_SIZE)).unwrap()[0];
        let mut values = vec![T::default(); extent.iter().product::<usize>() * texel / size_of::<T>()];
        let host = values.as_mut_ptr().cast();
        enqueue!(clEnqueueReadImage(self.queue, image, CL_TRUE, ALL.as_ptr(), extent.as_ptr(), 0, 0, host))
            .unwrap();
        values
    }
}

fn on_each_engine(test: impl Fn(Client)) {
    for engine in [c"fast", c"reference"] {
        let client = Client::new();
        assert_eq!(client.set_option(c"engine", engine), CL_SUCCESS);
        assert_eq!(client.set_option(c"build-options", c"-cl-std=CL3.0"), CL_SUCCESS);
        test(client);
        assert_eq!(client.findings(), []);
    }
}

/// Each line of the table writes a colour, in a kernel and by a fill, and reads it back.
#[test]
fn colours_become_the_texels_that_the_specification_gives() {
    let source = "kernel void k(read_write image1d_t image, global COLOUR *colour) {
        WRITE(image, 0, *colour);
        atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
        *colour = READ(image, 0);
    }";
    let hex = |text| u32::from_str_radix(text, 16).unwrap();
    on_each_engine(|client| {
        for line in include_str!("../features/texels.txt").lines().filter(|line| !line.starts_with('#')) {
            let columns =
                Vec::from_iter(line.split('|').map(|column| Vec::from_iter(column.split_whitespace())));
            let (format, ty) = ((hex(columns[0][0]), hex(columns[0][1])), columns[0][2]);
            let bits = |text: &&str| {
                if ty == "float" {
                    text.parse::<f32>().unwrap().to_bits()
                } else {
                    text.parse::<i64>().unwrap() as u32
                }
            };
            let [written, read] = [1, 3].map(|column| Vec::from_iter(columns[column].iter().map(bits)));
            let texel = Vec::from_iter(columns[2].iter().map(|byte| hex(byte) as u8));

            let image = client.image(format, description(CL_MEM_OBJECT_IMAGE1D, [2, 0, 0, 0]), &[0u8; 32]);
            let (colour, suffix) = (client.buffer(&written), &ty[..if ty == "uint" { 2 } else { 1 }]);
            let names = format!(
                "#define COLOUR {ty}4\n#define WRITE write_image{suffix}\n#define READ read_image{suffix}\n"
            );
            client.launch(client.kernel(&(names + source), &[image, colour]), &[1], &[]);
            enqueue!(clEnqueueFillImage(
                client.queue,
                image,
                written.as_ptr().cast(),
                [1, 0, 0].as_ptr(),
                [1; 3].as_ptr()
            ))
            .unwrap();
            assert_eq!(client.texels::<u8>(image, [2, 1, 1]), texel.repeat(2), "{line}");
            assert_eq!(client.read::<u32>(colour), read, "{line}");
        }
    });
}

/// The texels that a sampler mixes along one axis, with their weights.
fn taps(s: f32, size: i32, [normalised, addressing, filter]: [cl_uint; 3]) -> Vec<(i32, f32)> {
    let u = match addressing {
        CL_ADDRESS_REPEAT => s - s.floor(),
        CL_ADDRESS_MIRRORED_REPEAT => (s - 2.0 * (0.5 * s).round_ties_even()).abs(),
        _ => s,
    } * if normalised == CL_TRUE { size as f32 } else { 1.0 };
    let address = |i: f32| match addressing {
        CL_ADDRESS_REPEAT => (i as i32).rem_euclid(size),
        CL_ADDRESS_CLAMP => i as i32,
        _ => (i as i32).clamp(0, size - 1),
    };
    let low = (u - 0.5).floor();
    match filter {
        CL_FILTER_NEAREST => vec![(address(u.floor()), 1.0)],
        _ => vec![(address(low), 1.0 - (u - 0.5 - low)), (address(low + 1.0), u - 0.5 - low)],
    }
}

#[test]
fn every_sampler_follows_the_formulas_on_every_shape() {
    let shapes = [
        ("image1d_t", "x", description(CL_MEM_OBJECT_IMAGE1D, [4, 0, 0, 0]), [4, 1, 1], 1),
        ("image1d_array_t", "xy", description(CL_MEM_OBJECT_IMAGE1D_ARRAY, [4, 0, 0, 3]), [4, 3, 1], 1),
        ("image2d_t", "xy", flat(4, 3), [4, 3, 1], 2),
        ("image2d_array_t", "xyzw", description(CL_MEM_OBJECT_IMAGE2D_ARRAY, [4, 3, 0, 2]), [4, 3, 2], 2),
        ("image3d_t", "xyzw", description(CL_MEM_OBJECT_IMAGE3D, [4, 3, 2, 0]), [4, 3, 2], 3),
    ];
    // Eighths keep the arithmetic exact.
    let points =
        Vec::from_iter((0..61).map(|i| [7, 11, 13, 0].map(|step| (i * step % 61 - 18) as f32 / 8.0)));
    let texels = Vec::from_iter((1..=24).map(|i| (i * i) as f32));
    let samplers = (CL_ADDRESS_CLAMP_TO_EDGE..=CL_ADDRESS_MIRRORED_REPEAT)
        .map(|addressing| (CL_TRUE, addressing))
        .chain([(CL_FALSE, CL_ADDRESS_CLAMP), (CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE)])
        .flat_map(|(normalised, addressing)| {
            [CL_FILTER_NEAREST, CL_FILTER_LINEAR].map(|filter| [normalised, addressing, filter])
        });
    on_each_engine(|client| {
        for (ty, components, description, size, sides) in shapes {
            let source = format!(
                "kernel void k({ty} image, global float4 *at, global float2 *out, sampler_t sampler) {{
                    out[get_global_id(0)] = read_imagef(image, sampler, at[get_global_id(0)].{components}).xw;
                }}"
            );
            let out = client.buffer(&[[0f32; 2]; 61]);
            let kernel = client
                .kernel(&source, &[client.image(FLOATS, description, &texels), client.buffer(&points), out]);
            for modes in samplers.clone() {
                let sampler = create!(clCreateSampler(client.context, modes[0], modes[1], modes[2])).unwrap();
                assert_eq!(set(kernel, 3, &sampler), CL_SUCCESS);
                client.launch(kernel, &[61], &[]);
                let expected = points.iter().map(|point| {
                    let mut mixed = vec![(Some(0), 1.0)];
                    for axis in (0..3).rev() {
                        let layer =
                            vec![((point[axis].round_ties_even() as i32).clamp(0, size[axis] - 1), 1.0)];
                        let along = if axis < sides { taps(point[axis], size[axis], modes) } else { layer };
                        let extend = |(index, weight): (Option<i32>, f32), &(i, share): &(i32, f32)| {
                            (
                                index
                                    .filter(|_| (0..size[axis]).contains(&i))
                                    .map(|index| index * size[axis] + i),
                                weight * share,
                            )
                        };
                        mixed = mixed
                            .iter()
                            .flat_map(|&outer| along.iter().map(move |tap| extend(outer, tap)))
                            .collect();
                    }
                    [
                        mixed
                            .iter()
                            .map(|&(index, weight)| index.map_or(0.0, |i| texels[i as usize]) * weight)
                            .sum(),
                        1.0,
                    ]
                });
                assert_eq!(client.read::<[f32; 2]>(out), Vec::from_iter(expected), "{ty} {modes:x?}");
            }
        }
    });
}

#[test]
fn a_texel_without_weight_or_on_the_border_is_not_read() {
    let source = "constant sampler_t linear = CLK_ADDRESS_NONE | CLK_FILTER_LINEAR;
    kernel void k(image2d_t image, global float *out) {
        out[0] = read_imagef(image, linear, (float2)(0.5f, 0.5f)).x;
        out[1] = read_imagef(image, linear, (float2)(0.25f, 0.5f)).x;
    }";
    on_each_engine(|client| {
        let (image, out) =
            (client.image(FLOATS, flat(2, 1), &[8.0, f32::INFINITY]), client.buffer(&[0f32; 2]));
        client.launch(client.kernel(source, &[image, out]), &[1], &[]);
        assert_eq!(client.read::<f32>(out), [8.0, 6.0]);
    });
}

#[test]
fn one_kernel_serves_images_of_several_formats_and_says_what_they_are() {
    let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
    half4 get(image2d_t image, int2 at) { return read_imageh(image, at); }
    kernel void k(image2d_t a, image2d_t b, write_only image3d_t sum, global int4 *facts) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imageh(sum, (int4)(at, 1, 0), get(a, at) + get(b, at).bgra);
        if (at.x + at.y == 0) {
            facts[0] = get_image_dim(sum);
            facts[1] = (int4)(get_image_dim(a), get_image_channel_order(b), get_image_channel_data_type(b));
        }
    }";
    on_each_engine(|client| {
        let a = client.image(FLOATS, flat(3, 2), &[1f32, 2.0, 3.0, 4.0, 5.0, 6.0]);
        let b = client.image((CL_BGRA, CL_UNORM_INT8), flat(3, 2), &[[255u8, 0, 0, 0]; 6]);
        let sum = client.image(FLOATS, description(CL_MEM_OBJECT_IMAGE3D, [3, 2, 2, 0]), &[0f32; 12]);
        let facts = client.buffer(&[0u32; 8]);
        client.launch(client.kernel(source, &[a, b, sum, facts]), &[3, 2], &[]);
        assert_eq!(client.texels::<f32>(sum, [3, 2, 2])[5..], [0.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]);
        assert_eq!(client.read::<u32>(facts), [3, 2, 2, 0, 3, 2, CL_BGRA, CL_UNORM_INT8]);
    });
}

#[test]
fn a_misused_image_is_a_finding_and_the_access_is_dropped() {
    let source = "kernel void k(image2d_t from, write_only image1d_array_t to) {
        int x = get_global_id(0);
        float4 colour = read_imagef(from, (int2)(x - 1, 1));
        colour += read_imagef(from, CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_NONE, (float2)(0, 1.5f));
        write_imagef(to, (int2)(x, 0), colour);
        write_imagei(to, (int2)(0, 1), 1);
    }";
    on_each_engine(|client| {
        let from = client.image(FLOATS, flat(3, 2), &[7f32; 6]);
        let to = client.image(FLOATS, description(CL_MEM_OBJECT_IMAGE1D_ARRAY, [3, 0, 0, 2]), &[9f32; 6]);
        client.launch(client.kernel(source, &[from, to]), &[4], &[]);
        assert_eq!(client.texels::<f32>(to, [3, 2, 1]), [0.0, 7.0, 7.0, 9.0, 9.0, 9.0]);
        let expected = [
            "read outside the image `from`: texel (-1, 1), but `from` has 3 x 2 texels",
            "read outside the image `from`: texel (0, 3), but `from` has 3 x 2 texels",
            "write outside the image `to`: texel (3, 0), but `to` has 2 layers of 3 texels",
            "integer access to the image `to`: the channels of `to` hold normalised or floating-point numbers, \
             so the result is undefined",
        ];
        assert_eq!(client.labelled_messages(), expected);
    });
}

#[test]
fn transfers_follow_origins_and_pitches() {
    let (client, bytes) = (Client::new(), (CL_R, CL_UNSIGNED_INT8));
    let Client { queue, .. } = client;
    let (host, extent) = (Vec::from_iter(0..24u8), [2, 2, 1].as_ptr());
    let layers = cl_image_desc {
        image_row_pitch: 4,
        image_slice_pitch: 8,
        ..description(CL_MEM_OBJECT_IMAGE1D_ARRAY, [3, 0, 0, 3])
    };
    let (array, image) = (client.image(bytes, layers, &host), client.image(bytes, flat(3, 2), &[0u8; 6]));
    assert_eq!(client.texels::<u8>(array, [3, 3, 1]), [0, 1, 2, 8, 9, 10, 16, 17, 18]);
    enqueue!(clEnqueueCopyImage(queue, array, image, [1, 1, 0].as_ptr(), ALL.as_ptr(), extent)).unwrap();
    assert_eq!(client.texels::<u8>(image, [3, 2, 1]), [9, 10, 0, 17, 18, 0]);
    enqueue!(clEnqueueWriteImage(
        queue,
        image,
        CL_TRUE,
        [1, 0, 0].as_ptr(),
        extent,
        5,
        0,
        host.as_ptr().cast()
    ))
    .unwrap();
    let buffer = client.buffer(&[99u8; 6]);
    enqueue!(clEnqueueCopyImageToBuffer(queue, image, buffer, ALL.as_ptr(), extent, 1)).unwrap();
    assert_eq!(client.read::<u8>(buffer), [99, 9, 0, 17, 5, 99]);
    enqueue!(clEnqueueCopyBufferToImage(queue, buffer, array, 2, ALL.as_ptr(), extent)).unwrap();
    assert_eq!(client.texels::<u8>(array, [3, 2, 1]), [0, 17, 2, 5, 99, 10]);

    let (mut row, mut slice) = (0, 0);
    let mapped = create!(clEnqueueMapImage(
        queue,
        array,
        CL_TRUE,
        CL_MAP_READ,
        [1, 1, 0].as_ptr(),
        extent,
        &mut row,
        &mut slice,
        0,
        null(),
        null_mut()
    ));
    assert_eq!((*borrow::<u8>(mapped.unwrap()), row, slice), (99, 4, 8));
    enqueue!(clEnqueueUnmapMemObject(queue, array, mapped.unwrap())).unwrap();

    let copy = |to, origin: [usize; 3]| {
        enqueue!(clEnqueueCopyImage(queue, array, to, ALL.as_ptr(), origin.as_ptr(), extent))
    };
    assert_eq!(copy(array, [1, 1, 0]), Err(CL_MEM_COPY_OVERLAP));
    assert_eq!(copy(image, [2, 0, 0]), Err(CL_INVALID_VALUE));
    assert_eq!(copy(buffer, ALL), Err(CL_INVALID_MEM_OBJECT));
    assert_eq!(copy(client.image(FLOATS, flat(2, 2), &[0; 4]), ALL), Err(CL_IMAGE_FORMAT_MISMATCH));
    assert_eq!(client.map(image, CL_MAP_READ, 0, 1), Err(CL_INVALID_MEM_OBJECT));
    assert_eq!(client.findings(), []);
}

#[test]
fn an_image_of_a_buffer_shares_its_bytes() {
    let (client, ints) = (Client::new(), (CL_R, CL_SIGNED_INT32));
    let buffer = client.buffer(&[1, 2, 3, 4, 5, 6]);
    let over = |description| client.try_image::<u8>(0, ints, cl_image_desc { buffer, ..description }, &[]);
    let row = over(description(CL_MEM_OBJECT_IMAGE1D_BUFFER, [6, 0, 0, 0])).unwrap();
    let source =
        "kernel void k(write_only image1d_buffer_t row) { write_imagei(row, 4, get_image_width(row) * 10); }";
    client.launch(client.kernel(source, &[row]), &[1], &[]);
    let square = over(cl_image_desc { image_row_pitch: 12, ..flat(2, 2) }).unwrap();
    assert_eq!(client.texels::<i32>(square, [2, 2, 1]), [1, 2, 4, 60]);
    assert_eq!(query!(Handle, clGetImageInfo(square, CL_IMAGE_BUFFER)), Ok(vec![buffer]));
    assert_eq!(over(flat(4, 2)), Err(CL_INVALID_IMAGE_SIZE));
}

#[test]
fn bad_images_samplers_and_arguments_are_refused() {
    let client = Client::new();
    let make = |format, description| client.try_image::<u8>(CL_MEM_WRITE_ONLY, format, description, &[]);
    assert_eq!(make((CL_RGB, CL_FLOAT), flat(1, 1)), Err(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR));
    assert_eq!(make((CL_DEPTH, CL_FLOAT), flat(1, 1)), Err(CL_IMAGE_FORMAT_NOT_SUPPORTED));
    assert_eq!(make(FLOATS, flat(1, 0)), Err(CL_INVALID_IMAGE_DESCRIPTOR));
    assert_eq!(make(FLOATS, flat(1, usize::MAX)), Err(CL_INVALID_IMAGE_SIZE));
    assert_eq!(
        make(FLOATS, cl_image_desc { image_row_pitch: 8, ..flat(1, 1) }),
        Err(CL_INVALID_IMAGE_DESCRIPTOR)
    );
    assert_eq!(client.try_image(0, FLOATS, flat(1, 1), &[0]), Err(CL_INVALID_HOST_PTR));
    assert_eq!(create!(clCreateSampler(client.context, CL_TRUE, 0, CL_FILTER_LINEAR)), Err(CL_INVALID_VALUE));

    let sampler = create!(clCreateSamplerWithProperties(client.context, null())).unwrap();
    assert_eq!(
        query!(u32, clGetSamplerInfo(sampler, CL_SAMPLER_ADDRESSING_MODE)),
        Ok(vec![CL_ADDRESS_CLAMP])
    );
    let image = make(FLOATS, flat(1, 1)).unwrap();
    let kernel = client
        .kernel("kernel void k(image2d_t a, write_only image1d_t b, global int *c, sampler_t d) {}", &[]);
    let refusals = [CL_INVALID_ARG_VALUE, CL_INVALID_ARG_VALUE, CL_INVALID_MEM_OBJECT, CL_INVALID_SAMPLER];
    assert_eq!([0, 1, 2, 3].map(|index| set(kernel, index, &image)), refusals);
    assert_eq!(set(kernel, 3, &null::<u8>()), CL_INVALID_SAMPLER);
    assert_eq!(cl!(clSetKernelArg(kernel, 3, size_of::<cl_sampler>(), null())), CL_INVALID_SAMPLER);
    let named = client.kernel("typedef sampler_t lookup; kernel void k(lookup a) {}", &[]);
    assert_eq!([set(named, 0, &sampler), set(named, 0, &image)], [CL_SUCCESS, CL_INVALID_SAMPLER]);
}

/// "Determining the border color or value", in the specification of OpenCL C.
#[test]
fn the_border_is_transparent_for_the_orders_with_an_x() {
    let source = "kernel void k(image2d_t image, global float *out) {
        *out = read_imagef(image, CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST, (int2)(-1, 0)).w;
    }";
    let client = Client::new();
    for (orders, ty) in [
        ([CL_R, CL_Rx], CL_UNORM_INT8),
        ([CL_RG, CL_RGx], CL_UNORM_INT8),
        ([CL_RGB, CL_RGBx], CL_UNORM_SHORT_565),
    ] {
        let alphas = orders.map(|order| {
            let (image, out) = (client.image((order, ty), flat(1, 1), &[0u16]), client.buffer(&[9f32]));
            client.launch(client.kernel(source, &[image, out]), &[1], &[]);
            client.read::<f32>(out)[0]
        });
        assert_eq!(alphas, [1.0, 0.0]);
    }
}

#[test]
fn texels_race_and_are_unset_as_bytes_are() {
    let source = "kernel void k(image2d_t fresh, write_only image2d_t to, global float *out) {
        write_imagef(to, (int2)(0, 0), (float)get_global_id(0));
        if (read_imagef(fresh, (int2)(0, 0)).x > 0) out[0] = 1;
        if (read_imagef(fresh, CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR, (float2)(-0.5f, 0.5f)).x > 0) out[0] = 2;
    }";
    on_each_engine(|client| {
        let [fresh, to] = [(); 2].map(|()| client.try_image::<u8>(0, FLOATS, flat(2, 2), &[]).unwrap());
        client.launch(client.kernel(source, &[fresh, to, client.buffer(&[0f32])]), &[4], &[]);
        let findings = client.findings();
        let lines = findings.iter().map(|it| (it.kind, it.locations[0].as_compiled().1.line));
        assert_eq!(Vec::from_iter(lines), [(Kind::DataRace, 2), (Kind::Uninitialized, 3)]);
    });
}
