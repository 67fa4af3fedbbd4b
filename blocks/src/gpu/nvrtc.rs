//! Compiling CUDA C with NVRTC, which needs no GPU. It is loaded here and not by cudarc, which looks
//! only for the one version that it was built for, and only on the loader's own path.

use std::env;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::PathBuf;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use libloading::Library;

use super::cache;
use crate::error::{Error, Result};

/// The environment variable with NVRTC's file, or folders to look for it in, parted by colons.
pub const NVRTC_VAR: &str = "SEAMLINE_NVRTC";
/// The major versions to look for, if the driver allows.
const VERSIONS: [u32; 3] = [14, 13, 12];
/// No product is fused with a sum, so that a kernel gives the bits of the CPU.
const OPTIONS: [&CStr; 3] =
    [c"--std=c++17", c"--fmad=false", c"--device-as-default-execution-space"];

type Program = *mut c_void;

struct Nvrtc {
    library: Library,
    version: [c_int; 2],
}

/// Calls a function of NVRTC with arguments of these types, and gives its code.
macro_rules! nvrtc {
    ($library:expr, $name:expr, $($argument:expr => $type:ty),*) => {
        $library.get::<unsafe extern "C" fn($($type),*) -> c_int>($name).map_err(|error| Error::Gpu(error.to_string()))?($($argument),*)
    };
}

fn candidates(driver: u32) -> Vec<PathBuf> {
    let named: Vec<_> = env::var_os(NVRTC_VAR).iter().flat_map(env::split_paths).collect();
    let toolkits = ["CUDA_HOME", "CUDA_PATH"]
        .into_iter()
        .filter_map(env::var_os)
        .chain(["/usr/local/cuda".into()]);
    let others =
        [PathBuf::new()].into_iter().chain(toolkits.map(|home| PathBuf::from(home).join("lib64")));
    let names = || {
        VERSIONS
            .into_iter()
            .filter(|&major| major <= driver)
            .map(|major| format!("libnvrtc.so.{major}"))
    };
    let files = |place: PathBuf| {
        if place.is_file() { vec![place] } else { names().map(|name| place.join(name)).collect() }
    };
    named
        .into_iter()
        .filter(|place| !place.as_os_str().is_empty())
        .chain(others)
        .flat_map(files)
        .collect()
}

impl Nvrtc {
    fn load(driver: u32) -> Result<&'static Self> {
        static LOADED: OnceLock<Nvrtc> = OnceLock::new();
        if let Some(loaded) = LOADED.get() {
            return Ok(loaded);
        }
        // SAFETY: loading NVRTC runs only NVIDIA's own initialisers.
        let library =
            candidates(driver).into_iter().find_map(|path| unsafe { Library::new(path) }.ok());
        let library = library.ok_or_else(|| {
            let newest = driver.min(13);
            let package = if newest == 12 { "nvidia-cuda-nvrtc-cu12" } else { "nvidia-cuda-nvrtc" };
            Error::Gpu(format!(
                "kernels are compiled with NVRTC, but libnvrtc.so.{newest} cannot be found\n  help: install the CUDA toolkit or \
                 `pip install {package}`, and give the library's folder in {NVRTC_VAR} if it is in an unusual place"
            ))
        })?;
        let [mut major, mut minor] = [0; 2];
        // SAFETY: that is the function's signature.
        unsafe {
            nvrtc!(library, "nvrtcVersion", &mut major => *mut c_int, &mut minor => *mut c_int)
        };
        Ok(LOADED.get_or_init(|| Self { library, version: [major, minor] }))
    }

    /// The newest architecture that it knows, up to `wanted`.
    fn nearest(&self, wanted: u32) -> Result<u32> {
        let mut count = 0;
        // SAFETY: those are the signatures, and the second call has room for `count`.
        let known = unsafe {
            nvrtc!(self.library, "nvrtcGetNumSupportedArchs", &mut count => *mut c_int);
            let mut known = vec![0; count as usize];
            nvrtc!(self.library, "nvrtcGetSupportedArchs", known.as_mut_ptr() => *mut u32);
            known
        };
        known.into_iter().filter(|&known| known <= wanted).max().ok_or_else(|| {
            Error::Gpu(format!("NVRTC {} cannot compile for a GPU of compute capability {wanted}: name an older one in {NVRTC_VAR}", self.version[0]))
        })
    }

    /// One of a program's results, by the name that its two functions share.
    unsafe fn fetch(&self, program: Program, what: &str) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: each such pair has these signatures, and the program is live.
        unsafe {
            nvrtc!(self.library, format!("nvrtcGet{what}Size").as_str(), program => Program, &mut size => *mut usize);
            let mut bytes = vec![0u8; size];
            nvrtc!(self.library, format!("nvrtcGet{what}").as_str(), program => Program, bytes.as_mut_ptr() => *mut u8);
            Ok(bytes)
        }
    }

    fn compile(&self, source: &str, architecture: u32) -> Result<Vec<u8>> {
        let source =
            CString::new(source).map_err(|_| Error::Gpu("a kernel cannot hold a NUL".into()))?;
        // For a GPU that is newer than NVRTC, the driver takes the last step.
        let nearest = self.nearest(architecture)?;
        let (target, result) =
            if nearest == architecture { ("sm", "CUBIN") } else { ("compute", "PTX") };
        let target =
            CString::new(format!("--gpu-architecture={target}_{nearest}")).expect("it has no NUL");
        let options: Vec<_> = OPTIONS.into_iter().chain([&*target]).map(CStr::as_ptr).collect();
        let mut program = null_mut();
        // SAFETY: those are the signatures, and all text outlives the program.
        unsafe {
            nvrtc!(self.library, "nvrtcCreateProgram", &mut program => *mut Program, source.as_ptr() => *const c_char,
                c"seamline.cu".as_ptr() => *const c_char, 0 => c_int, null() => *const c_void, null() => *const c_void);
            let code = nvrtc!(self.library, "nvrtcCompileProgram", program => Program, options.len() as c_int => c_int, options.as_ptr() => *const *const c_char);
            let output = self.fetch(program, if code == 0 { result } else { "ProgramLog" });
            nvrtc!(self.library, "nvrtcDestroyProgram", &mut program => *mut Program);
            match code {
                0 => output,
                _ => Err(Error::Gpu(format!(
                    "a kernel does not compile:\n{}",
                    String::from_utf8_lossy(&output?).trim_end_matches(['\0', '\n'])
                ))),
            }
        }
    }
}

/// The code of `source` for a compute capability, such as 90, from the cache on disk if it is there.
/// `driver` is the newest major version of CUDA that it may be for.
pub fn compile(source: &str, architecture: u32, driver: u32) -> Result<Vec<u8>> {
    let nvrtc = Nvrtc::load(driver)?;
    let key = format!("{:?} {architecture} {OPTIONS:?}\n{source}", nvrtc.version);
    cache::find_or_make(&cache::folder(), &key, || nvrtc.compile(source, architecture))
}
