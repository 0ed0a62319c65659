"""Has CMake build the native module. Off Linux the package has none, and only its fake gives IDs."""

import os
import re
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

BINDINGS = Path(__file__).resolve().parent.parent


class BuildWithCMake(build_ext):
    def build_extension(self, ext: Extension) -> None:
        options = ["-DIDLEASE_BINDINGS=python", f"-DPython_EXECUTABLE={sys.executable}"]
        self.spawn(["cmake", "--fresh", "-S", str(BINDINGS), "-B", self.build_temp, *options])
        self.spawn(["cmake", "--build", self.build_temp, "--parallel", str(os.cpu_count() or 1)])
        self.copy_file(f"{self.build_temp}/python/_native.abi3.so", self.get_ext_fullpath(ext.name))


setup(
    version=re.findall(r"project\(idlease VERSION (\S+)", (BINDINGS.parent / "CMakeLists.txt").read_text())[0],
    ext_modules=[Extension("idlease._native", [], py_limited_api=True)] if sys.platform == "linux" else [],
    cmdclass={"build_ext": BuildWithCMake},
    options={"bdist_wheel": {"py_limited_api": "cp310"}},
)
