"""A real pty with a screen behind it."""

import copy
import fcntl
import os
import re
import select
import struct
import termios

import pyte

from harness import eventually


class Screen(pyte.Screen):
    """Adds xterm's alternate screen."""

    ALTERNATE = 1049
    main = None

    def set_mode(self, *modes, **options):
        if self.ALTERNATE in modes and self.main is None:
            self.main = dict(self.buffer), copy.copy(self.cursor)
            self.buffer.clear()
        super().set_mode(*modes, **options)

    def reset_mode(self, *modes, **options):
        if self.ALTERNATE in modes and self.main is not None:
            (lines, self.cursor), self.main = self.main, None
            self.buffer.clear()
            self.buffer.update(lines)
        super().reset_mode(*modes, **options)


# Keyboard protocols and queries that pyte would print, or fail on.
UNKNOWN = re.compile(rb"\x1b\[[<>=][0-9;]*[a-z]|\x1b\[\?[0-9;]*(?:[numS]|\$p)|\x1b\[[0-9]* q|\x1b[P_].*?\x1b\\")


class Terminal:
    def __init__(self, project, *words, env=None, shell=None):
        self.master, self.slave = os.openpty()
        self.screen = Screen(80, 24)
        self.screen.write_process_input = self.type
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
            self.stream.feed(UNKNOWN.sub(b"", data))

    def until(self, condition):
        try:
            eventually(lambda: (self.pump(), condition())[1])
        except AssertionError:
            raise AssertionError(f"the terminal shows: {self.text()}\nafter {self.raw[-1500:]!r}") from None

    def expect(self, text):
        """Waits for text that comes after whatever was last expected."""
        self.until(lambda: text.encode() in self.raw[self.seen :])
        self.seen = self.raw.index(text.encode(), self.seen) + len(text.encode())

    def text(self):
        return "\n".join(self.screen.display)

    def shows(self, text):
        self.until(lambda: text in self.text())

    def settle(self):
        """Waits until nothing has been drawn for a moment."""
        self.pump(0.5)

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
