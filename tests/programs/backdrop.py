"""Keeps the last picture that a program showed on an X server, after its window has gone."""

import ctypes
from ctypes import c_char_p, c_int, c_uint, c_ulong, c_void_p

import numpy as np

WIDTH, HEIGHT = 1280, 720
ALL_PLANES = 0xFFFFFFFF
Z_PIXMAP = 2


class XImage(ctypes.Structure):
    """Only as far as its data."""

    _fields_ = (("width", c_int), ("height", c_int), ("xoffset", c_int), ("format", c_int), ("data", c_void_p))


class Backdrop:
    """A window under all later ones. It has no background, so the server never paints over what they leave."""

    def __init__(self, display: str) -> None:
        self.x = ctypes.CDLL("libX11.so.6")
        self.x.XOpenDisplay.restype = c_void_p
        self.x.XDefaultRootWindow.restype = self.x.XCreateWindow.restype = c_ulong
        self.x.XDefaultGC.restype = c_void_p
        self.x.XGetImage.restype = ctypes.POINTER(XImage)
        self.display = c_void_p(self.x.XOpenDisplay(c_char_p(display.encode())))
        assert self.display
        root = c_ulong(self.x.XDefaultRootWindow(self.display))
        as_parent = (c_int(0), c_uint(0), None, c_ulong(0), None)
        self.window = c_ulong(self.x.XCreateWindow(self.display, root, 0, 0, WIDTH, HEIGHT, 0, *as_parent))
        self.x.XMapWindow(self.display, self.window)
        self.wipe()

    def __enter__(self) -> "Backdrop":
        return self

    def __exit__(self, *_: object) -> None:
        self.x.XCloseDisplay(self.display)

    def wipe(self) -> None:
        black = c_void_p(self.x.XDefaultGC(self.display, 0))
        self.x.XFillRectangle(self.display, self.window, black, 0, 0, WIDTH, HEIGHT)
        self.x.XSync(self.display, 0)

    def take(self) -> np.ndarray:
        """The screen by y, x and RGB. It is then wiped, so that the next program cannot pass on this one's picture."""
        image = self.x.XGetImage(self.display, self.window, 0, 0, WIDTH, HEIGHT, c_ulong(ALL_PLANES), Z_PIXMAP)
        pixels = ctypes.string_at(image.contents.data, WIDTH * HEIGHT * 4)
        self.x.XDestroyImage(image)
        self.wipe()
        return np.frombuffer(pixels, np.uint8).reshape(HEIGHT, WIDTH, 4)[..., 2::-1]
