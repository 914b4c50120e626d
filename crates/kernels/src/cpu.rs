//! Run-time selection of the instruction set.

use std::{env, sync::LazyLock};

/// Names the best instruction set that [`Cpu::detect`] may return, for tests and benchmarks.
const MAX_INSTRUCTION_SET_VARIABLE: &str = "PHISHCHECK_MAX_ISA";

/// An instruction set that this CPU supports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cpu(InstructionSet);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum InstructionSet {
    Portable,
    /// With FMA.
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    /// With the dot product extension.
    #[cfg(target_arch = "aarch64")]
    Neon,
}

impl Cpu {
    /// The best supported instruction set, or the supported one that the environment variable
    /// `PHISHCHECK_MAX_ISA` names.
    pub fn detect() -> Self {
        static DETECTED: LazyLock<Cpu> = LazyLock::new(|| {
            let requested = env::var(MAX_INSTRUCTION_SET_VARIABLE).unwrap_or_default();
            let named = Cpu::supported().find(|cpu| cpu.name() == requested);
            named.or(Cpu::supported().next()).unwrap_or(Cpu(InstructionSet::Portable))
        });
        *DETECTED
    }

    /// Every supported instruction set, best first, so that tests can cover them all.
    pub fn supported() -> impl Iterator<Item = Self> {
        #[cfg(target_arch = "x86_64")]
        use std::is_x86_feature_detected as has;
        let candidates = [
            #[cfg(target_arch = "x86_64")]
            (
                InstructionSet::Avx512,
                has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl"),
            ),
            #[cfg(target_arch = "x86_64")]
            (InstructionSet::Avx2, has!("avx2") && has!("fma")),
            #[cfg(target_arch = "aarch64")]
            (InstructionSet::Neon, std::arch::is_aarch64_feature_detected!("dotprod")),
            (InstructionSet::Portable, true),
        ];
        candidates.into_iter().filter_map(|(set, is_supported)| is_supported.then_some(Self(set)))
    }

    /// `avx512`, `avx2`, `neon` or `portable`.
    pub fn name(self) -> &'static str {
        match self.0 {
            InstructionSet::Portable => "portable",
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2 => "avx2",
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512 => "avx512",
            #[cfg(target_arch = "aarch64")]
            InstructionSet::Neon => "neon",
        }
    }

    /// Whether it has AVX-512's dot products on bf16 pairs.
    pub fn has_bf16(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        return self.0 == InstructionSet::Avx512 && is_x86_feature_detected!("avx512bf16");
        #[cfg(not(target_arch = "x86_64"))]
        false
    }

    /// Whether it has AVX-512's dot products on bytes.
    #[cfg(target_arch = "x86_64")]
    pub(crate) fn has_vnni(self) -> bool {
        self.0 == InstructionSet::Avx512 && is_x86_feature_detected!("avx512vnni")
    }

    /// Whether it has AVX2 and FMA, which AVX-512 implies.
    pub(crate) fn has_avx2(self) -> bool {
        cfg!(target_arch = "x86_64") && self.0 != InstructionSet::Portable
    }

    /// Whether it has Arm's dot products on bytes.
    #[cfg(target_arch = "aarch64")]
    pub(crate) fn has_neon_dot_product(self) -> bool {
        self.0 == InstructionSet::Neon
    }

    /// Runs `work` compiled for this instruction set. It must be `#[inline(always)]`, as must all
    /// that it calls, or it keeps the baseline instructions.
    #[inline(always)]
    pub(crate) fn vectorised<R>(self, work: impl FnOnce() -> R) -> R {
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx2,fma")]
        fn avx2<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        #[cfg(target_arch = "x86_64")]
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl")]
        fn avx512<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        match self.0 {
            // SAFETY: `supported` returns an instruction set only after detecting its features.
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx2 => unsafe { avx2(work) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            InstructionSet::Avx512 => unsafe { avx512(work) },
            _ => work(),
        }
    }
}
