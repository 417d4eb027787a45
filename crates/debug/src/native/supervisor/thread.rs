//! The ptrace calls, on x86-64. Any may fail because the thread has just been killed.

use std::io;
use std::mem::{self, offset_of};

use libc::user_regs_struct as Registers;

use crate::native::process::Memory;

/// The processor has this many breakpoints a thread. They leave the code as it is.
const DEBUG_REGISTERS: usize = 4;
const DEBUG_CONTROL: usize = 7;
const CODE_SEGMENT_64: u64 = 0x33;
const SYSCALL: [u8; 2] = [0x0f, 0x05];
/// The kernel's own error number for a call that starts again unless a handler runs.
const RESTART_UNLESS_HANDLED: i64 = 514;
const SYSCALL_STOP: i32 = libc::SIGTRAP | 0x80;

#[derive(Clone, Copy)]
pub(super) struct Thread(pub i32);

impl Thread {
    /// From now on, its new threads and children are traced too.
    pub(super) fn seize(self) -> io::Result<()> {
        let options = libc::PTRACE_O_TRACECLONE
            | libc::PTRACE_O_TRACEFORK
            | libc::PTRACE_O_TRACEVFORK
            | libc::PTRACE_O_TRACEEXEC
            | libc::PTRACE_O_TRACESYSGOOD;
        self.request(libc::PTRACE_SEIZE, 0, options as usize)
    }

    /// If it is stopped already, it stops again once it is resumed.
    pub(super) fn interrupt(self) {
        let _ = self.request(libc::PTRACE_INTERRUPT, 0, 0);
    }

    /// With this signal, or none for 0.
    pub(super) fn resume(self, signal: i32) {
        let _ = self.request(libc::PTRACE_CONT, 0, signal as usize);
    }

    /// Leaves it stopped by job control, until SIGCONT.
    pub(super) fn listen(self) {
        let _ = self.request(libc::PTRACE_LISTEN, 0, 0);
    }

    pub(super) fn detach(self) {
        self.arm(&[]);
        let _ = self.request(libc::PTRACE_DETACH, 0, 0);
    }

    /// Replaces its breakpoints.
    pub(super) fn arm(self, addresses: &[u64]) {
        let set = |register: usize, value: usize| {
            let offset = offset_of!(libc::user, u_debugreg) + register * size_of::<u64>();
            self.request(libc::PTRACE_POKEUSER, offset, value).is_ok()
        };
        let slots = addresses.iter().take(DEBUG_REGISTERS).enumerate();
        let filled = slots.filter(|&(slot, &address)| set(slot, address as usize));
        set(DEBUG_CONTROL, filled.map(|(slot, _)| 1 << (2 * slot)).sum());
    }

    /// The id of the thread that an event made, or that an exec came from.
    pub(super) fn other_of_event(self) -> io::Result<i32> {
        self.get::<u64>(libc::PTRACE_GETEVENTMSG, 0).map(|id| id as i32)
    }

    pub(super) fn signal_info(self) -> io::Result<libc::siginfo_t> {
        self.get(libc::PTRACE_GETSIGINFO, 0)
    }

    /// Fails for a 32-bit program, whose calls and stack are laid out otherwise.
    pub(super) fn registers(self) -> io::Result<Registers> {
        let registers: Registers = self.get(libc::PTRACE_GETREGS, 0)?;
        let is_64_bit = registers.cs == CODE_SEGMENT_64;
        is_64_bit.then_some(registers).ok_or(io::ErrorKind::Unsupported.into())
    }

    pub(super) fn set_registers(self, registers: &Registers) -> io::Result<()> {
        self.request(libc::PTRACE_SETREGS, 0, &raw const *registers as usize)
    }

    /// A traced thread is woken even by a signal that it ignores, and calls such as `epoll_wait`
    /// then fail with EINTR. This has such a call start again, if `is_our_doing`.
    pub(super) fn hide_interruption(self, is_our_doing: impl FnOnce() -> bool) {
        if let Ok(registers) = self.registers()
            && registers.orig_rax as i64 >= 0
            && registers.rax as i64 == -i64::from(libc::EINTR)
            && is_our_doing()
        {
            let rax = -RESTART_UNLESS_HANDLED as u64;
            let _ = self.set_registers(&Registers { rax, ..registers });
        }
    }

    /// Has the thread make a system call, and puts all back. It must be detached next, and no
    /// other thread of its process may be running.
    pub(super) fn call(self, number: i64, [rdi, rsi]: [u64; 2]) -> io::Result<i64> {
        let (saved, memory) = (self.registers()?, Memory::of(self.0)?);
        let blocked: u64 = self.get(libc::PTRACE_GETSIGMASK, size_of::<u64>())?;
        let code = memory.read(saved.rip, SYSCALL.len())?;
        self.arm(&[]);
        self.set_blocked(u64::MAX)?;
        let result = self.prepare_call(&memory, number, [rdi, rsi, 0]).and_then(|()| {
            self.run_to_call_boundary()?;
            self.run_to_call_boundary()?;
            Ok(self.registers()?.rax as i64)
        });
        memory.write(saved.rip, &code)?;
        self.set_registers(&saved)?;
        self.set_blocked(blocked)?;
        result
    }

    /// Makes a system call its next instruction.
    pub(super) fn prepare_call(
        self,
        memory: &Memory,
        number: i64,
        [rdi, rsi, rdx]: [u64; 3],
    ) -> io::Result<()> {
        let now = self.registers()?;
        memory.write(now.rip, &SYSCALL)?;
        let (rax, orig_rax) = (number as u64, u64::MAX);
        self.set_registers(&Registers { rax, orig_rax, rdi, rsi, rdx, ..now })
    }

    /// To the next entry to a system call, or exit from one.
    pub(super) fn run_to_call_boundary(self) -> io::Result<()> {
        let mut passed_on = 0;
        loop {
            self.request(libc::PTRACE_SYSCALL, 0, passed_on as usize)?;
            // SAFETY: the structure is plain numbers. WNOWAIT leaves an exit for the main loop.
            let (is_trapped, status) = unsafe {
                let mut info: libc::siginfo_t = mem::zeroed();
                let options = libc::WEXITED | libc::WSTOPPED | libc::WNOWAIT | libc::__WALL;
                libc::waitid(libc::P_PID, self.0 as u32, &mut info, options);
                (info.si_code == libc::CLD_TRAPPED, info.si_status())
            };
            match status {
                _ if !is_trapped => return Err(io::ErrorKind::UnexpectedEof.into()),
                SYSCALL_STOP => return Ok(()),
                libc::SIGSTOP => passed_on = status,
                _ if status >> 8 == libc::PTRACE_EVENT_STOP => passed_on = 0,
                _ => return Err(io::ErrorKind::Interrupted.into()),
            }
        }
    }

    fn set_blocked(self, signals: u64) -> io::Result<()> {
        self.request(libc::PTRACE_SETSIGMASK, size_of::<u64>(), &raw const signals as usize)
    }

    fn get<T>(self, request: libc::c_uint, address: usize) -> io::Result<T> {
        // SAFETY: every `T` here is plain numbers, of the size that its request writes.
        let mut value: T = unsafe { mem::zeroed() };
        self.request(request, address, &raw mut value as usize).map(|()| value)
    }

    fn request(self, request: libc::c_uint, address: usize, data: usize) -> io::Result<()> {
        // SAFETY: where `data` is a pointer, the caller's value outlives the call.
        match unsafe { libc::ptrace(request as _, self.0, address, data) } {
            -1 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }
}
