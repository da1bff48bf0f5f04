"""A Debian guest under qemu, with no network. Commands reach it over a serial port."""

import json
import select
import shutil
import socket
import subprocess
import time
from pathlib import Path

ROOTS = Path(__file__).parents[2] / ".tools" / "system"
AGENT = """
import json, os, subprocess, tty
port = os.open("/dev/ttyS1", os.O_RDWR | os.O_NOCTTY)
tty.setraw(port)
os.write(port, b"ready\\n")
for line in open(port, "rb"):
    done = subprocess.run(["bash", "-c", json.loads(line)], capture_output=True, text=True)
    answer = json.dumps([done.returncode, done.stdout, done.stderr[-4000:]])
    with open(port, "wb", closefd=False) as out:
        out.write(answer.encode() + b"\\n")
"""
UNIT = """[Service]
ExecStart=/usr/bin/python3 /agent.py
KillMode=process
"""


class Guest:
    def __init__(self, folder, files):
        """`files` is a folder, which the guest finds as /srv."""
        self._folder, self._process, root = folder, None, folder / "root"
        subprocess.run(["cp", "-a", ROOTS / "guest", root], check=True)
        shutil.copytree(files, root / "srv", dirs_exist_ok=True)
        (root / "agent.py").write_text(AGENT)
        (root / "etc/systemd/system/agent.service").write_text(UNIT)
        (root / "etc/systemd/system/multi-user.target.wants/agent.service").symlink_to(
            "../agent.service"
        )
        (root / "etc/fstab").write_text("/dev/vda / ext4 defaults 0 0\n")
        subprocess.run(["useradd", "--prefix", root, "--create-home", "fitter"], check=True)
        subprocess.run(["mke2fs", "-qt", "ext4", "-d", root, folder / "disk", "8G"], check=True)
        shutil.rmtree(root)

    def power_on(self):
        boot, folder = ROOTS / "guest/boot", self._folder
        command = [
            "qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-smp", "2",
            "-m", "3G", "-nic", "none", "-display", "none", "-device", "qemu-xhci",
            "-kernel", next(boot.glob("vmlinuz*")), "-initrd", next(boot.glob("initrd*")),
            "-append", "root=/dev/vda rw console=ttyS0 quiet",
            "-drive", f"file={folder / 'disk'},format=raw,if=virtio",
            "-serial", f"file:{folder / 'console.log'}", "-serial", "stdio",
            "-monitor", f"unix:{folder / 'monitor'},server,nowait",
        ]  # fmt: skip
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        while not self._line(300).endswith(b"ready\n"):
            pass

    def cut_power(self):
        """All that the guest's kernel has not yet written is lost."""
        if self._process is not None:
            with self._process as process:
                process.kill()
            self._process = None

    def try_to(self, command, timeout_s=1800):
        self._process.stdin.write(json.dumps(command).encode() + b"\n")
        self._process.stdin.flush()
        return json.loads(self._line(timeout_s))

    def run(self, command):
        status, out, errors = self.try_to(command)
        assert status == 0, f"{command}\n{out}\n{errors}"
        return out.strip()

    def begin(self, command):
        self.run(f"({command}) >/tmp/begun.log 2>&1 </dev/null &")

    def wait_for(self, command, limit_s=900):
        deadline_s = time.monotonic() + limit_s
        while self.try_to(command)[0]:
            journal = "journalctl -u shadeline -n 40 --no-pager; cat /tmp/begun.log"
            assert time.monotonic() < deadline_s, f"{command}\n{self.try_to(journal)[1]}"
            time.sleep(3)

    def plug_in(self, stick):
        with socket.socket(socket.AF_UNIX) as monitor:
            monitor.connect(str(self._folder / "monitor"))
            drive = f"drive_add 0 if=none,id=stick,format=raw,file={stick}\n"
            monitor.sendall(f"{drive}device_add usb-storage,drive=stick\n".encode())
            time.sleep(1)

    def _line(self, timeout_s):
        assert select.select([self._process.stdout], [], [], timeout_s)[0], "the guest is silent"
        line = self._process.stdout.readline()
        assert line, "qemu has ended"
        return line
