"""latsum in a process that is short of something, forks, is interrupted, or has an odd mode."""

import platform
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest

import latsum

PRELUDE = """
import ctypes, os, resource, signal, sys, threading
import numpy as np
import latsum

def peak():
    return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) << 10

def limit(room):
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + room if room else -1, -1))
"""


def run(program: str, *arguments: Path) -> None:
    command = [sys.executable, "-c", PRELUDE + dedent(program), *arguments]
    outcome = subprocess.run(command, check=False, capture_output=True, text=True, timeout=120)
    assert outcome.returncode == 0, outcome.stderr


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the mode is that of x86-64")
def test_the_mode_of_the_host_changes_no_conversion() -> None:
    run("""
        tiny, ones = np.full(3, 1e-40, np.float32), np.ones(3)
        def results():
            sums = [latsum.inner_product(tiny, each) for each in (ones, ones.astype("D"))]
            sums += [latsum.sum([tiny[0], 0.0]), latsum.ExactSum(tiny).round()[0]]
            return [np.array(each).tobytes() for each in sums], bool(latsum.ExactSum(5e-324))
        expected = results()

        # The last word of glibc's environment is MXCSR: flush, and trap on all but a rounding.
        libm, mode = ctypes.CDLL("libm.so.6"), (ctypes.c_uint32 * 8)()
        libm.fegetenv(mode)
        usual, mode[7] = mode[7], 0x9040
        libm.fesetenv(mode)
        found = results()
        libm.fegetenv(mode)
        kept, mode[7] = mode[7], usual
        libm.fesetenv(mode)
        assert (found, kept & ~0x3F) == (expected, 0x9040)
        assert latsum.inner_product(tiny, ones) == 3 * float(tiny[0])
    """)


def test_threads_that_cannot_start_spoil_no_later_call(tmp_path: Path) -> None:
    run(
        """
        ones = np.ones(1 << 20)
        np.save(sys.argv[1], ones)
        limit(2 << 20)
        assert latsum.sum(ones) == 1 << 20
        try:
            latsum.read(sys.argv[1])
            sys.exit("it has found room")
        except MemoryError:
            limit(None)
        assert latsum.sum(latsum.read(sys.argv[1])) == 1 << 20
        """,
        tmp_path / "ones.npy",
    )


def test_results_that_do_not_fit_are_memory_errors() -> None:
    run("""
        ones = np.ones(100_000)
        exact = latsum.ExactSum(ones)
        for call in (
            lambda: latsum.slice_sum(ones, 0, exact=True),
            lambda: latsum.ExactSum(ones),
            lambda: -(exact + exact),
        ):
            for room in range(1, 1000, 12):
                limit(room << 20)
                try:
                    call()
                    break
                except MemoryError:
                    pass
                finally:
                    limit(None)
            assert 1 < room < 900
    """)


def test_strided_arrays_are_not_copied() -> None:
    run("""
        whole = np.ones((64, 32, 32, 16, 4, 3), "F")
        before = peak()
        for a in whole[:, ::2], whole[..., ::-1, :2], whole.T.swapaxes(0, 5), whole.real:
            for site_axes in 0, 2:
                assert latsum.norm2(a, site_axes=site_axes) == a.size
                assert latsum.sum(a, (0, 1, 2), site_axes=site_axes).real.sum() == a.size
            latsum.scale(a, 1)
        assert peak() - before < whole.nbytes / 5
    """)


def test_a_file_is_read_in_little_more_than_its_size(tmp_path: Path) -> None:
    links = np.broadcast_to(np.eye(3, dtype=complex), (16, 32, 32, 32, 4, 3, 3))
    latsum.write(tmp_path / "conf", links, format="nersc", axes="t,z,y,x,xyzt")
    run("assert latsum.read(sys.argv[1]).nbytes * 1.25 + (100 << 20) > peak()", tmp_path / "conf")


def test_nvrtc_is_found_in_its_wheel(tmp_path: Path) -> None:
    name, record = "libnvrtc.so.99", tmp_path / "nvidia_cuda_nvrtc-99.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: nvidia-cuda-nvrtc\nVersion: 99\n")
    (record / "RECORD").write_text(f"{name},,\n")
    subprocess.check_call(
        ["cc", "-shared", f"-Wl,-soname,{name}", "-xc", "/dev/null", "-o", tmp_path / name]
    )
    run(
        """
        sys.path.insert(0, sys.argv[1])
        try:
            latsum.measure("missing", gpu=1000)
        except latsum.LatsumError:
            ctypes.CDLL("libnvrtc.so.99")
        """,
        tmp_path,
    )


def test_a_fork_works_while_other_threads_reduce() -> None:
    run("""
        ones, is_over = np.ones(1 << 19), threading.Event()
        def reduce():
            while not is_over.is_set():
                latsum.sum(ones)
        thread = threading.Thread(target=reduce)
        thread.start()
        try:
            for _ in range(20):
                if (child := os.fork()) == 0:
                    signal.alarm(60)
                    os._exit(latsum.sum(ones) != 1 << 19)
                assert os.waitpid(child, 0)[1] == 0
        finally:
            is_over.set()
    """)


def test_ctrl_c_ends_a_block_product_that_would_take_minutes() -> None:
    run("""
        fields = [np.ones(1 << 18, complex)] * 5000
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
            latsum.block_inner_product(fields, fields)
            sys.exit("it has finished")
        except KeyboardInterrupt:
            assert latsum.sum(fields[0]) == 1 << 18
    """)


def test_a_block_of_many_squares_is_put_together() -> None:
    run("""
        left, right = np.arange(300.0).reshape(-1, 1), 1j * np.arange(270.0).reshape(-1, 1)
        assert np.array_equal(latsum.block_inner_product(left, right), left * right.T)
        found = latsum.block_inner_product(left, right.imag[:3], exact=True)
        assert found == latsum.ExactSum(left * right.imag[:3].T)
    """)
