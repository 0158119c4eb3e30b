//! Program binaries, through the C API.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use anyhow::{Result, ensure};
use oclair_fuzz::{Campaign, Reach};
use opencl_sys::*;

const VOCABULARY: &str = r#"0  1  -1  1e999  18446744073709551616  null  true  []  {}  ""
object  library  executable
stage  units  source  options  includes  module
[$]  [$,$]  {"$":$}  $,$  "$"  $":"","$  \"$\"  \u0000  \ud800  \u00e9  \u000a#include <$>\u000a  \u000a#$  \  "  ,  :  [  {
-D$  -D $=$  -D $(  -U$  -I$  -I \"$  -w  -Werror  -Wno-$  -cl-std=CL2.0  -cl-std=$  -cl-kernel-arg-info  -create-library
int  float4  void  global  local  constant  static  extern  inline  kernel"#;

/// Where a binary has the checksum of all that follows it.
const CHECKSUM: std::ops::Range<usize> = 12..16;

macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        // SAFETY: the driver checks handles, and each pointer is null or has the length that goes with it.
        unsafe { oclair_driver::functions().$function.unwrap()($($argument),*) }
    };
}

#[derive(Clone, Copy)]
struct Client {
    device: cl_device_id,
    context: cl_context,
}

struct Program(cl_program);

impl Drop for Program {
    fn drop(&mut self) {
        if !self.0.is_null() {
            call!(clReleaseProgram(self.0));
        }
    }
}

impl Client {
    fn new() -> Self {
        let (platform, mut device) = (oclair_driver::platform(), null_mut());
        call!(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut()));
        Self { device, context: call!(clCreateContext(null(), 1, &device, None, null_mut(), null_mut())) }
    }

    fn source(self, text: &CStr) -> Program {
        Program(call!(clCreateProgramWithSource(self.context, 1, &mut text.as_ptr(), null(), null_mut())))
    }

    fn compile(self, text: &CStr) -> Program {
        let (program, header) = (self.source(text), self.source(c"int twice(int x);"));
        let (options, mut name) = (c"-D N=2 -cl-kernel-arg-info".as_ptr(), c"a.h".as_ptr());
        let status =
            call!(clCompileProgram(program.0, 0, null(), options, 1, &header.0, &mut name, None, null_mut()));
        assert_eq!(status, CL_SUCCESS);
        program
    }

    fn link(self, inputs: &[cl_program], options: &CStr) -> Program {
        let (count, inputs, options) = (inputs.len() as cl_uint, inputs.as_ptr(), options.as_ptr());
        Program(call!(clLinkProgram(
            self.context,
            0,
            null(),
            options,
            count,
            inputs,
            None,
            null_mut(),
            null_mut()
        )))
    }

    fn load(self, binary: &[u8]) -> Result<Program, cl_int> {
        let (size, mut start, mut status) = (binary.len(), binary.as_ptr(), CL_SUCCESS);
        let program = call!(clCreateProgramWithBinary(
            self.context,
            1,
            &self.device,
            &size,
            &mut start,
            null_mut(),
            &mut status
        ));
        if status == CL_SUCCESS { Ok(Program(program)) } else { Err(status) }
    }

    /// An object, a library and an executable.
    fn seeds(self) -> Vec<Vec<u8>> {
        let user = self.compile(c"#include \"a.h\"\nkernel void k(global int *p) { *p = twice(N); }");
        let helper = self.compile(c"int twice(int x) { return 2 * x; }");
        let [library, executable] =
            [c"-create-library", c""].map(|options| self.link(&[user.0, helper.0], options));
        [user, helper, library, executable].iter().map(Program::binary).collect()
    }

    fn read(self, input: &[u8]) -> Result<Reach> {
        let mut binary = input.to_vec();
        if let Some((header, body)) = binary.split_at_mut_checked(CHECKSUM.end) {
            header[CHECKSUM].copy_from_slice(&crc32fast::hash(body).to_le_bytes());
        }
        let program = match self.load(&binary) {
            Ok(program) => program,
            Err(status) => {
                ensure!(status == CL_INVALID_BINARY || binary.is_empty(), "loading gives {status}");
                return Ok(Reach::Refused);
            }
        };
        ensure!(self.load(&program.binary()).is_ok(), "a binary that was saved again does not load");
        drop(self.link(&[program.0], c"-create-library"));
        match call!(clBuildProgram(program.0, 0, null(), null(), None, null_mut())) {
            CL_SUCCESS => {
                let status = call!(clCreateKernelsInProgram(program.0, 0, null_mut(), &mut 0));
                ensure!(status == CL_SUCCESS, "counting the kernels gives {status}");
                Ok(Reach::Ran)
            }
            CL_INVALID_BINARY | CL_BUILD_PROGRAM_FAILURE | CL_INVALID_BUILD_OPTIONS => Ok(Reach::Accepted),
            status => anyhow::bail!("building gives {status}"),
        }
    }
}

impl Program {
    fn binary(&self) -> Vec<u8> {
        let (mut size, word) = (0usize, size_of::<usize>());
        call!(clGetProgramInfo(self.0, CL_PROGRAM_BINARY_SIZES, word, (&raw mut size).cast(), null_mut()));
        let mut bytes = vec![0u8; size];
        let mut start = bytes.as_mut_ptr();
        call!(clGetProgramInfo(self.0, CL_PROGRAM_BINARIES, word, (&raw mut start).cast(), null_mut()));
        bytes
    }
}

#[test]
fn binaries() {
    let client = Client::new();
    Campaign { name: "binaries", seeds: client.seeds(), vocabulary: VOCABULARY, short_run: 100 }
        .run(|input| client.read(input));
}
