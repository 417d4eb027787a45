//! What an executable or library tells of itself: its language, and where it fails.

use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use ados_store::Breakpoint;
use elf::endian::AnyEndian;
use elf::{ElfStream, abi};
use memchr::memmem;

type Elf = ElfStream<AnyEndian, File>;

/// A function whose call means something.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Landmark {
    RustPanic,
    GoPanic,
    GoFatalError,
    SanitizerError,
    /// LeakSanitizer is about to trace its own process, which it can't while we do.
    LeakCheck,
    /// The program's first instruction: its libraries have been loaded.
    Entry,
}

/// Parts of symbols. A name ends with a zero byte.
const LANDMARKS: &[(&[u8], Landmark)] = &[
    (b"\0rust_panic\0", Landmark::RustPanic),
    (b"rustc10rust_panic\0", Landmark::RustPanic),
    (b"9panicking10rust_panic17h", Landmark::RustPanic),
    (b"\0runtime.fatalpanic\0", Landmark::GoPanic),
    (b"\0runtime.throw\0", Landmark::GoFatalError),
    (b"\0runtime.fatal\0", Landmark::GoFatalError),
    (b"\0__asan_on_error\0", Landmark::SanitizerError),
    (b"\0_ZN11__sanitizer12StopTheWorldE", Landmark::LeakCheck),
];
const TEST_RUNNERS: &[&[u8]] =
    &[b"4test16test_main_static", b"\0testing.tRunner\0", b"_ZN7testing8UnitTest3RunEv"];
const LEAK_CHECKERS: &[&[u8]] = &[b"__asan_init\0", b"__lsan_init\0"];
/// These hold landmarks of the program that needs them.
const RUNTIME_LIBRARIES: &[&[u8]] = &[b"libasan.so", b"liblsan.so", b"libclang_rt.", b"libstd-"];
const GO_TRACERS: &[&[u8]] = &[b"\0syscall.PtraceCont\0", b"/unix.PtraceCont\0", b"/delve/pkg/"];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Language {
    Rust,
    Go,
    #[default]
    Other,
}

#[derive(Default)]
pub(super) struct Program {
    pub language: Language,
    /// Counted from where the file's first byte is loaded.
    pub landmarks: Vec<(u64, Landmark)>,
    pub entry: u64,
    pub runs_tests: bool,
    /// A debugger or the like, whose children can have no other tracer.
    pub traces: bool,
    pub checks_leaks: bool,
    pub needs_runtime_library: bool,
    pub may_have_breakpoint: bool,
}

impl Program {
    /// Nothing is known of a file that can't be read, or isn't ELF.
    pub(super) fn read(path: &Path, breakpoints: &[Breakpoint]) -> Self {
        let elf = File::open(path).ok().and_then(|file| Elf::open_stream(file).ok());
        elf.map(|mut elf| Self::of(&mut elf, breakpoints)).unwrap_or_default()
    }

    fn of(elf: &mut Elf, breakpoints: &[Breakpoint]) -> Self {
        let first = elf.segments().iter().find(|segment| segment.p_type == abi::PT_LOAD);
        let base = first.map_or(0, |segment| segment.p_vaddr.wrapping_sub(segment.p_offset));
        let [names, imports, go_names] =
            [".strtab", ".dynstr", ".gopclntab"].map(|name| section(elf, name));
        let landmarks: Vec<_> = landmarks(elf, &names)
            .into_iter()
            .map(|(address, landmark)| (address.wrapping_sub(base), landmark))
            .collect();
        let language = match () {
            _ if !go_names.is_empty() => Language::Go,
            _ if holds(&section(elf, ".comment"), &[b"rustc version"]) => Language::Rust,
            _ => Language::Other,
        };
        let may_have_breakpoint = breakpoints.iter().any(|breakpoint| match language {
            Language::Go => holds(&go_names, &[breakpoint.file.as_os_str().as_bytes()]),
            _ => has_lines_of(elf, &breakpoint.file),
        });
        Self {
            language,
            landmarks,
            entry: elf.ehdr.e_entry.wrapping_sub(base),
            runs_tests: holds(&names, TEST_RUNNERS),
            traces: [&imports, &names].iter().any(|table| holds(table, &[b"\0ptrace\0"]))
                || holds(&go_names, GO_TRACERS),
            checks_leaks: holds(&imports, LEAK_CHECKERS)
                || holds(&names, LEAK_CHECKERS)
                || holds(&imports, &[b"liblsan.so"]),
            needs_runtime_library: holds(&imports, RUNTIME_LIBRARIES),
            may_have_breakpoint,
        }
    }
}

/// Searches the names first, since most programs have no landmark and many symbols.
fn landmarks(elf: &mut Elf, names: &[u8]) -> Vec<(u64, Landmark)> {
    let start_of_name = |at: usize| memchr::memrchr(0, &names[..=at]).map_or(0, |zero| zero + 1);
    let named: Vec<_> = LANDMARKS
        .iter()
        .flat_map(|&(part, landmark)| {
            memmem::find_iter(names, part).map(move |at| (start_of_name(at), landmark))
        })
        .collect();
    if named.is_empty() {
        return Vec::new();
    }
    let Ok(Some((symbols, _))) = elf.symbol_table() else { return Vec::new() };
    let functions = symbols.iter().filter(|s| s.st_symtype() == abi::STT_FUNC && !s.is_undefined());
    functions
        .filter_map(|symbol| {
            let (_, landmark) = named.iter().find(|name| name.0 == symbol.st_name as usize)?;
            Some((symbol.st_value, *landmark))
        })
        .collect()
}

/// Errs towards yes: the debugger has the last word.
fn has_lines_of(elf: &mut Elf, file: &Path) -> bool {
    let name = [file.file_name().unwrap_or_default().as_bytes(), b"\0"].concat();
    [".debug_line", ".debug_line_str"].iter().any(|table| {
        let header = elf.section_header_by_name(table).ok().flatten().copied();
        header.is_some_and(|header| header.sh_flags & u64::from(abi::SHF_COMPRESSED) != 0)
            || holds(&section(elf, table), &[&name])
    })
}

fn section(elf: &mut Elf, name: &str) -> Vec<u8> {
    let header = elf.section_header_by_name(name).ok().flatten().copied();
    header.and_then(|header| Some(elf.section_data(&header).ok()?.0.to_vec())).unwrap_or_default()
}

fn holds(table: &[u8], parts: &[&[u8]]) -> bool {
    parts.iter().any(|part| memmem::find(table, part).is_some())
}
