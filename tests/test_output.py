"""Whatever the code writes is captured, and whatever it leaves running is ended."""

import pytest

from harness import processes


def test_output_of_every_origin_keeps_its_order(server):
    result = server.run("""
import ctypes, os, subprocess
print("print")
os.write(1, b"descriptor\\n")
ctypes.CDLL(None).puts(b"C library")
subprocess.run(["echo", "child"])
print("print again")
""")
    assert result["stdout"] == "print\ndescriptor\nC library\nchild\nprint again\n"


def test_bad_bytes_are_replaced(server):
    result = server.run("import os\nos.write(1, b'a\\xffb\\0')\nos.write(2, b'c\\xe9')")
    assert (result["stdout"], result["stderr"]) == ("a\ufffdb\0", "c\ufffd")


def test_a_character_split_between_writes_is_whole(server):
    code = "import os, time\nfor b in '销'.encode(): os.write(1, bytes([b])); time.sleep(0.02)"
    assert server.run(code)["stdout"] == "销"


def test_300_kb_arrive_whole(server):
    result = server.run("print('o' * 300_000)\n'v' * 300_000")
    assert result["truncated"] == []
    assert (result["stdout"], result["value"]) == ("o" * 300_000 + "\n", "v" * 300_000)


def test_100_mb_keep_their_head_and_tail(server):
    result = server.run("print('head')\nfor _ in range(100): print('销' * 333_333)\nprint('tail')")
    assert (result["status"], result["truncated"]) == ("success", ["stdout"])
    assert result["stdout"].startswith("head\n销")
    assert result["stdout"].endswith("销\ntail\n")
    assert "\ufffd" not in result["stdout"]
    assert len(result["stdout"].encode()) < 2**20 + 200


def test_an_oversized_value_is_marked(server):
    result = server.run("'v' * 2_000_000")
    assert (result["status"], result["truncated"]) == ("success", ["value"])


def test_closing_the_streams_does_not_end_the_run(server):
    result = server.run("import os, time\nos.close(1)\nos.close(2)\ntime.sleep(0.1)\n7")
    assert (result["status"], result["value"]) == ("success", 7)


@pytest.mark.parametrize(
    "leave",
    [
        "if os.fork() == 0: time.sleep(120)",
        "if os.fork() == 0: os.setsid(); time.sleep(120)",
        "threading.Thread(target=time.sleep, args=[120]).start()",
        "multiprocessing.Process(target=time.sleep, args=[120]).start()",
    ],
    ids=["process", "daemon", "thread", "multiprocessing"],
)
def test_nothing_left_running_holds_up_or_outlives_the_run(server, leave):
    name = processes.unique_name()
    result = server.run(f"""
import ctypes, multiprocessing, os, threading, time
ctypes.CDLL(None).prctl(15, b{name!r})
{leave}
open("/proc/self/comm").read().strip()
""")
    assert (result["status"], result["value"]) == ("success", name)
    processes.wait_until_gone(processes.named(name))
