"""Signal handlers run while a call waits for the daemon."""

import contextlib
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import PATIENCE, eventually

# Its deadline is far beyond the test's patience, so only a signal can end the call in time.
WORKER = """
import signal, sys, threading, shapecache
signal.signal(signal.SIGINT, signal.default_int_handler)
client = shapecache.connect(deadline=3600)
matrix = client.get_or_create((2, 3), "int8")
{setup}
print("connected")
sys.stdin.readline()
try:
    print("calling")
    {call}
    print("returned")
except KeyboardInterrupt:
    print("interrupted")
print(client.get_or_create((5,), "int8").is_shared)
"""
MISS = 'client.get_or_create((7,), "int8")'


def is_asleep(process):
    return "\nState:\tS" in Path(f"/proc/{process.pid}/status").read_text()


@contextlib.contextmanager
def waiting_worker(daemon, call, setup=""):
    """Stops the daemon. Yields a worker that waits for it, and the worker's further output."""
    log = daemon.runtime_dir.with_name("output")
    command = [sys.executable, "-uc", WORKER.format(call=call, setup=setup)]

    def output():
        return log.read_text().split()

    with (
        log.open("w") as file,
        subprocess.Popen(
            command, env=daemon.environment, stdin=subprocess.PIPE, stdout=file
        ) as worker,
    ):
        try:
            eventually(lambda: output() == ["connected"])
            daemon.pause()
            worker.stdin.close()
            eventually(lambda: "calling" in output() and is_asleep(worker))
            yield worker, lambda: output()[2:]
        finally:
            worker.kill()


def assert_ctrl_c_interrupts(daemon, call, setup=""):
    with waiting_worker(daemon, call, setup) as (worker, output):
        worker.send_signal(signal.SIGINT)
        eventually(output)
        daemon.resume()

        assert worker.wait(PATIENCE) == 0
        assert output() == ["interrupted", "True"]


@pytest.mark.parametrize(
    "call",
    [
        MISS,
        "client.get_or_create_tad(matrix)",
        "client.reshape(matrix, (3, 2))",
        'client.exists((7,), "int8")',
        "client.stats()",
        "shapecache.connect(deadline=3600)",
    ],
)
def test_ctrl_c_ends_a_wait_and_the_client_still_works(daemon, call):
    assert_ctrl_c_interrupts(daemon, call)


def test_ctrl_c_ends_a_wait_when_the_kernel_delivers_it_to_another_thread(daemon):
    setup = """
threading.Thread(target=threading.Event().wait, daemon=True).start()
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
"""
    assert_ctrl_c_interrupts(daemon, MISS, setup)


def test_a_handler_may_use_the_client_and_let_the_call_go_on(daemon):
    setup = """
def handler(*_):
    print("handling")
    print(client.get_or_create((9,), "int8").is_shared)
signal.signal(signal.SIGUSR1, handler)
"""
    with waiting_worker(daemon, f"assert {MISS}.is_shared", setup) as (worker, output):
        worker.send_signal(signal.SIGUSR1)
        eventually(output)
        daemon.resume()

        assert worker.wait(PATIENCE) == 0
        assert output() == ["handling", "True", "returned", "True"]


def test_interpreter_exits_while_other_threads_wait(daemon):
    # The object is deleted after the interpreter has begun to exit, and waits until the threads
    # have looked for signals again, which is where CPython before 3.14 ends them.
    code = f"""
import os, signal, sys, threading, time, shapecache
client = shapecache.connect(deadline=3600)
os.kill({daemon.process.pid}, signal.SIGSTOP)
while "State:\\tT" not in open("/proc/{daemon.process.pid}/status").read():
    pass
class Last:
    ends_threads = sys.version_info < (3, 14)
    def __del__(self, listdir=os.listdir, sleep=time.sleep, write=os.write):
        while self.ends_threads and len(listdir("/proc/self/task")) > 1:
            sleep(0.01)
        write(1, b"exited")
sys.last = Last()
sys.setswitchinterval(3600)  # So start() returns only once its thread is waiting for the daemon.
for _ in range(3):
    threading.Thread(target=client.stats, daemon=True).start()
"""
    assert daemon.python(code) == "exited"
