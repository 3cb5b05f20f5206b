"""The CPU that kernels are compiled for."""

import functools
import os
from typing import Any, NamedTuple

import llvmlite.binding as llvm


class Target(NamedTuple):
    triple: str
    cpu: str
    features: str

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def is_arm(self) -> bool:
        return self.triple.startswith(("aarch64", "arm64"))

    @property
    def converts_float16(self) -> bool:
        """Without an instruction for it, LLVM would call a routine that the process may lack."""
        return self.is_arm or "+f16c" in self.features.split(",")

    @property
    def has_fma(self) -> bool:
        return self.is_arm or "+fma" in self.features.split(",")

    def machine(self) -> Any:
        # LLVM holds Intel CPUs to 256-bit vectors unless told otherwise.
        features = self.features + ",-prefer-256-bit" if "+avx512f" in self.features else self.features
        # The JIT's default code model lets constants lie any distance from the code that reads them.
        return llvm.Target.from_triple(self.triple).create_target_machine(self.cpu, features, opt=3, jit=True)


@functools.cache
def host() -> Target:
    """This machine, or what `NUMBA_CPU_NAME` and `NUMBA_CPU_FEATURES` say it is."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    cpu = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    detected = "" if cpu == "generic" else llvm.get_host_cpu_features().flatten()
    return Target(llvm.get_process_triple(), cpu, os.environ.get("NUMBA_CPU_FEATURES", detected))
