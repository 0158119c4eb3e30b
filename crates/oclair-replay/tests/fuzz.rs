//! Damaged `.sim` files get a message with their line, or run.

use std::time::Duration;

use anyhow::ensure;
use oclair_fuzz::{Campaign, Reach, files};
use oclair_launch::Options;
use oclair_replay::Simulation;

const VOCABULARY: &str = r#"0  1  2  3  4  8  12  16  64  255  256  -1  -129  0.5  1e39  1e-320  inf  nan  0xff  65537  4294967295  4294967296  9223372036854775808  18446744073709551615  -18446744073709551615  18446744073709551616
char  uchar  short  ushort  int  uint  long  ulong  half  float  double
dump  noinit  null  ro  wo  hex
size  fill  range  file  unset  in  pointer  image  format  pitches
r  rg  rgba  bgra  rgb
unorm8  snorm16  signed32  unsigned8  unorm565
global  local  offset  source  name  options  include  kernel  memory  variable  timeout
$ dump  $ hex  $ half  $ double  $ ro  $ noinit  $ fill=1  $ range=1:-1:-2  $ pointer=4  $ in=both:4  $ unset=data.bin  $ file=data.bin  $ pitches=0:0  $ uniform-writes  $ sub-group-size 2
$:$  $ $  -$  $.0  0x$  $e9  "$"  <$>  $#  $=  <  >  "  \  \n  é"#;

const KERNEL: &str =
    "global int total;\nkernel void k(global float *p, read_only image2d_t i, sampler_t s, local int *l) {
    *l = total; p[get_global_id(0)] = read_imagef(i, s, (int2)(get_global_id(0), 1)).x + *l; }";

const VERSION_2: &str = r#"version 2
source k.cl name "a k" options "-cl-std=CL2.0 -D N=1" include a.h k.cl
kernel k
global 4 1
local 2 1
offset 0 0
sub-group-size 4 timeout 1
variable total <size=4 int> 7
memory both <size=64 file=data.bin unset=data.bin>
<size=32 in=both:32 pointer=4 dump>
<size=32 in=both ro image=2:2 pitches=4:8 format=rgba:unorm8>
<size=4> 18
<size=4>
"#;

/// Whether the file asks for a buffer that the host can allocate, but only slowly fill and print.
fn is_slow(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let mut sizes = text.split("size=").filter_map(|rest| {
        rest.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty())?.parse().ok()
    });
    sizes.any(|size: u64| (1 << 20..1 << 48).contains(&size))
}

#[test]
fn sim_files() {
    let folder = tempfile::tempdir().unwrap();
    let write =
        |name: &std::ffi::OsStr, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes).unwrap();
    write("k.cl".as_ref(), KERNEL.as_bytes());
    write("data.bin".as_ref(), &[1; 64]);
    for (path, bytes) in ["crates/oclair-cli/tests/sim/*.cl", "crates/oclair-replay/tests/defects/*.cl"]
        .into_iter()
        .flat_map(files)
    {
        write(path.file_name().unwrap(), &bytes);
    }
    let of_the_format = files("crates/oclair-cli/tests/sim/*.sim").into_iter().map(|file| file.1);
    let mut seeds: Vec<_> =
        of_the_format.chain([VERSION_2.into(), VERSION_2.into()]).cycle().take(200).collect();
    seeds.extend(files("crates/oclair-replay/tests/defects/*.sim").into_iter().step_by(4).map(|file| file.1));
    let options = Options { timeout: Some(Duration::from_millis(30)), ..Options::default() };
    let path = folder.path().join("a.sim");

    Campaign { name: "sim_files", seeds, vocabulary: VOCABULARY, short_run: 100 }.run(|input| {
        if is_slow(input) {
            return Ok(Reach::Refused);
        }
        std::fs::write(&path, input)?;
        match Simulation::load(&path, "-w", &mut |_| {}) {
            Ok(simulation) if simulation.run(&options).is_ok() => {
                simulation.dump_arguments(&mut std::io::sink())?;
                simulation.dump_global_memory(&mut std::io::sink())?;
                Ok(Reach::Ran)
            }
            Ok(_) => Ok(Reach::Accepted),
            Err(error) => {
                ensure!(
                    error.to_string().contains("a.sim") && error.chain().count() > 1,
                    "no file or no cause"
                );
                Ok(Reach::Refused)
            }
        }
    });
}
