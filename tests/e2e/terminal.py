"""A real pty with a screen behind it."""

import fcntl
import os
import select
import struct
import termios

import pyte

from harness import eventually


class Terminal:
    def __init__(self, project, *words, env=None, shell=None):
        self.master, self.slave = os.openpty()
        self.screen = pyte.Screen(80, 24)
        self.stream = pyte.ByteStream(self.screen)
        self.raw = b""
        self.seen = 0
        self.resize(24, 80)
        self.modes = termios.tcgetattr(self.slave)
        self.process = project.spawn(
            ["bash", "-c", shell] if shell else [project.program, *words],
            env=env,
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )

    def resize(self, rows, columns):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def pump(self, seconds=0.02):
        for _ in range(100):
            if not select.select([self.master], [], [], seconds)[0]:
                break
            data = os.read(self.master, 65536)
            self.raw += data
            self.stream.feed(data)

    def until(self, condition):
        try:
            eventually(lambda: (self.pump(), condition())[1])
        except AssertionError:
            raise AssertionError(f"the terminal shows: {self.raw[-1500:]!r}") from None

    def expect(self, text):
        """Waits for text that comes after whatever was last expected."""
        self.until(lambda: text.encode() in self.raw[self.seen :])
        self.seen = self.raw.index(text.encode(), self.seen) + len(text.encode())

    def shows(self, text):
        self.until(lambda: text in "\n".join(self.screen.display))

    def type(self, keys):
        os.write(self.master, keys.encode())

    def answer(self, key):
        self.expect("[n] deny: ")
        self.type(key + "\r")

    def status(self):
        """The exit status. The terminal's modes must be back as they were."""
        self.until(lambda: self.process.poll() is not None)
        self.pump()
        assert termios.tcgetattr(self.slave) == self.modes
        os.close(self.master)
        os.close(self.slave)
        return self.process.returncode
